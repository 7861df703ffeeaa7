//! The one embedded font, by which text is measured for every format and drawn for PNG.

use std::sync::LazyLock;

use ttf_parser::{Face, GlyphId};

/// The embedded font first, then others that are no wider.
pub(super) const FAMILY: &str = "DejaVu Sans, Helvetica, Arial, sans-serif";

pub(super) static FACE: LazyLock<Face> =
    LazyLock::new(|| Face::parse(dejavu::sans::regular(), 0).expect("the embedded font is sound"));

/// Each character's glyph, and its width in the font's own units.
pub(super) fn glyphs(text: &str) -> impl Iterator<Item = (GlyphId, f64)> {
    text.chars().map(|character| {
        let glyph = FACE.glyph_index(character).unwrap_or_default();
        (glyph, FACE.glyph_hor_advance(glyph).unwrap_or_default().into())
    })
}

/// The length of one of the font's own units in text of that size.
pub(super) fn unit(size: f64) -> f64 {
    size / f64::from(FACE.units_per_em())
}

pub(super) fn width(text: &str, size: f64) -> f64 {
    glyphs(text).map(|(_, advance)| advance).sum::<f64>() * unit(size)
}

/// `text` on one line, without the characters that XML forbids, and with its middle cut out to fit `room`.
pub(super) fn fit(text: &str, size: f64, room: f64) -> String {
    let clean = text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
    if width(&clean, size) <= room {
        return clean;
    }
    let half = (room - width("…", size)) / 2.0;
    let take = |characters: &mut dyn Iterator<Item = char>| -> Vec<char> {
        let mut used = 0.0;
        let fits = |character: &char| {
            used += width(character.encode_utf8(&mut [0; 4]), size);
            used <= half
        };
        characters.take_while(fits).collect()
    };
    let (head, tail) = (take(&mut clean.chars()), take(&mut clean.chars().rev()));
    head.into_iter().chain(['…']).chain(tail.into_iter().rev()).collect()
}

/// `text` broken between words into at most three lines.
pub(super) fn wrap(text: &str, size: f64, room: f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        let is_last = lines.len() == 3;
        match lines.last_mut() {
            Some(line) if is_last || width(&format!("{line} {word}"), size) <= room => {
                line.extend([" ", word])
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
