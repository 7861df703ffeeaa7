//! The episodes of dominance measures, as shading.

use std::ops::Range;

use super::figure::{Extent, Figure, Palette, Panel, Shade, Stack};
use super::thin::COLUMNS;
use crate::measure::{Episode, Outcome};

/// More episodes than this run together across a panel.
const CROWD: usize = 120;
/// With more than this, the lines of the whole run are a solid block.
const BLUR: usize = 400;
pub(super) const EPISODES_IN_A_CLOSE_UP: usize = 16;

/// Shades each panel by the first dominance measure that names one of its lines, or else by the first of all.
pub(super) fn shade(stack: &mut Stack, rivalries: &[Rivalry], palette: &mut Palette, figure: &mut Figure) {
    for panel in &mut stack.panels {
        let Panel::Curves { lines, shades, .. } = panel else { continue };
        let is_shown = |rivalry: &&Rivalry| lines.iter().any(|line| rivalry.names.contains(&&*line.label));
        let Some(rivalry) = rivalries.iter().find(is_shown).or(rivalries.first()) else { return };
        let Some(sides) = rivalry.spans(Extent::EMPTY.with(lines[0].points.iter().map(|[x, _]| *x))) else {
            figure.remark("Dominance episodes are too brief to shade.");
            continue;
        };
        for (name, spans) in rivalry.names.into_iter().zip(sides) {
            let colour = palette.colour(name).pale();
            shades.extend((!spans.is_empty()).then(|| Shade {
                label: format!("{name} dominant"),
                colour,
                spans,
            }));
        }
    }
}

/// The episodes of a dominance measure.
pub(super) struct Rivalry<'a> {
    pub measure: &'a str,
    names: [&'a str; 2],
    pub unit: &'a str,
    pub episodes: Vec<Episode>,
}

impl<'a> Rivalry<'a> {
    pub fn of(outcome: &'a Outcome) -> Option<Self> {
        let names = [outcome.text("left")?, outcome.text("right")?];
        Some(Self {
            measure: &outcome.name,
            names,
            unit: outcome.unit("mean"),
            episodes: outcome.episodes()?,
        })
    }

    pub fn is_a_blur(&self) -> bool {
        self.episodes.len() > BLUR
    }

    /// A few episodes from the middle, if there are too many to follow.
    pub fn close_up(&self) -> Option<Range<f64>> {
        let later = &self.episodes[self.episodes.len() / 2..];
        (self.episodes.len() > CROWD).then(|| later[0].onset..later[EPISODES_IN_A_CLOSE_UP].onset)
    }

    /// Each side's episodes, merged over gaps finer than a pixel; nothing if most of the time is in finer ones.
    fn spans(&self, Extent { low, high }: Extent) -> Option<[Vec<Range<f64>>; 2]> {
        let pixel = 2.0 * (high - low) / COLUMNS as f64;
        let mut sides: [Vec<Range<f64>>; 2] = Default::default();
        let (mut seen, mut unseen) = (0.0, 0.0);
        for &Episode { onset, duration, side } in &self.episodes {
            if onset > high || onset + duration < low {
                continue;
            } else if duration < pixel {
                unseen += duration;
                continue;
            }
            seen += duration;
            let spans = &mut sides[side as usize];
            match spans.last_mut() {
                Some(last) if onset - last.end < pixel => last.end = onset + duration,
                _ => spans.push(onset..onset + duration),
            }
        }
        (seen >= unseen).then_some(sides)
    }
}
