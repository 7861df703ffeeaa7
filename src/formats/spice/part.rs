//! `.model` cards.

use std::mem::replace;
use std::rc::Rc;

use super::Parsed;
use super::notes::Topic;
use super::outline::{Definition, Sort};
use super::reader::{Fill, Reader};
use super::text::{Settings, Text};
use crate::expr::Expr;
use crate::model::schema::Kind;
use crate::model::{Item, Name, Value};

/// SPICE's types of model, and the letter of the elements that use each.
pub(super) const TYPES: [(&str, char, Option<Kind>); 15] = [
    ("d", 'd', Some(Kind::DiodePart)),
    ("npn", 'q', Some(Kind::Npn)),
    ("pnp", 'q', Some(Kind::Pnp)),
    ("nmos", 'm', Some(Kind::Nmos)),
    ("pmos", 'm', Some(Kind::Pmos)),
    ("njf", 'j', Some(Kind::Njf)),
    ("pjf", 'j', Some(Kind::Pjf)),
    ("sw", 's', Some(Kind::SwitchPart)),
    ("csw", 'w', Some(Kind::SwitchPart)),
    ("r", 'r', None),
    ("res", 'r', None),
    ("c", 'c', None),
    ("cap", 'c', None),
    ("l", 'l', None),
    ("ind", 'l', None),
];

/// Other spellings, by the letter of the elements: SPICE's name, then the native one. Switches have only these.
pub(super) fn aliases(letter: char) -> &'static [(&'static str, &'static str)] {
    match letter {
        'd' => &[
            ("js", "is"),
            ("cj0", "cjo"),
            ("cj", "cjo"),
            ("pb", "vj"),
            ("mj", "m"),
            ("ik", "ikf"),
            ("ib", "ibv"),
            ("trs", "trs1"),
        ],
        'q' => &[
            ("va", "vaf"),
            ("vb", "var"),
            ("ik", "ikf"),
            ("nk", "nkf"),
            ("pe", "vje"),
            ("me", "mje"),
            ("pc", "vjc"),
            ("mc", "mjc"),
            ("ccs", "cjs"),
            ("csub", "cjs"),
            ("ps", "vjs"),
            ("ms", "mjs"),
            ("pt", "xti"),
        ],
        'm' => &[("vt0", "vto"), ("u0", "uo")],
        'j' => &[("vt0", "vto")],
        's' => &[("vt", "threshold"), ("vh", "hysteresis"), ("ron", "on"), ("roff", "off")],
        'w' => &[("it", "threshold"), ("ih", "hysteresis"), ("ron", "on"), ("roff", "off")],
        _ => &[],
    }
}

/// Fields that SPICE states per centimetre, and the factor that takes them to SI.
pub(super) const PER_CENTIMETRE: [(&str, f64); 3] = [("uo", 1e-4), ("nsub", 1e6), ("nss", 1e4)];

/// Ratings, tolerances, makers' names and noise, on models and elements alike.
const ANNOTATIONS: &str = "mfg type pn iave irms ipk vpk diss vceo icrating vds qg tol pwr dev lot kf af ef lf wf \
    nlev gdsnoi noisy noise fv_max bv_max id_max pd_max te_max vbe_max vbc_max vce_max ic_max ib_max";

/// Parameters that are not modelled and matter little. `gamma`, `vo` and `qco` act only through `rco`.
fn is_slight(letter: char, key: &str) -> bool {
    match letter {
        'd' => matches!(key, "ibvl" | "nbvl" | "tikf" | "tbv2" | "ikr"),
        'q' => matches!(key, "gamma" | "vo" | "qco" | "cn" | "d" | "ns"),
        _ => false,
    }
}

/// The value at which a parameter that is not modelled does nothing.
fn neutral_value(key: &str) -> Option<f64> {
    const AT_ZERO: &str = "rco iss quasimod tlev tlevc tre1 tre2 trb1 trb2 trm1 trm2 trc1 trc2 cta ctp tpb tphp tm1 tm2 \
        ttt1 ttt2 jsw cjsw cjp isw pj tce tc1 tc2 vc1 vc2 il1 il2 rg rb rds wd xj delta eta theta kappa nfs vmax tt \
        jssw tcv bex lser vser ilimit rlshunt dtemp";
    match key {
        "level" | "scale" | "area" => Some(1.0),
        _ => AT_ZERO.split(' ').any(|known| known == key).then_some(0.0),
    }
}

pub(super) struct Part<'a> {
    /// In the model.
    pub name: String,
    /// As in [`TYPES`].
    pub spice_type: &'static str,
    letter: char,
    /// Values that belong to the elements which use it.
    pub settings: Settings<'a>,
}

impl<'a> Reader<'a> {
    pub fn has_model(&self, name: &str) -> bool {
        self.outline.find(self.scope, Sort::Model, name).is_some()
    }

    /// The model of an element that starts with `letter`.
    pub fn use_model(&mut self, name: Text, letter: char) -> Parsed<Rc<Part<'a>>> {
        let definition = self.outline.need(self.scope, Sort::Model, name)?;
        if !self.parts.contains_key(&definition.name.at) {
            let user = replace(&mut self.scope, definition.owner);
            self.in_model_card = true;
            let part = self.part(definition).map(Rc::new);
            (self.scope, self.in_model_card) = (user, false);
            self.parts.insert(definition.name.at, part);
        }
        let part = self.parts[&definition.name.at].clone()?;
        if part.letter != letter {
            let needed: Vec<_> = TYPES.iter().filter(|row| row.1 == letter).map(|row| row.0).collect();
            let (found, needed) = (part.spice_type, needed.join("` or `"));
            let message =
                format!("the model `{}` is of type `{found}`, but this element needs `{needed}`", name.text);
            return Err(name.mistake(message));
        }
        Ok(part)
    }

    /// The type and the settings of a card, after those of any that it is "a kind of".
    fn model_card(&self, definition: Definition<'a>, depth: usize) -> Parsed<(Text<'a>, Settings<'a>)> {
        const DEPTH_LIMIT: usize = 16;
        let mut card = definition.rest;
        let mut spice_type = card.need_word("the type of the model")?;
        let mut settings = Settings::default();
        if spice_type.text.starts_with("ako:") {
            spice_type.take("ako:".len());
            let base = if spice_type.text.is_empty() { card.need_word("a model")? } else { spice_type };
            if depth > DEPTH_LIMIT {
                return Err(
                    base.mistake(format!("models derive from each other more than {DEPTH_LIMIT} deep"))
                );
            }
            (spice_type, settings) =
                self.model_card(self.outline.need(definition.owner, Sort::Model, base)?, depth + 1)?;
            if !card.is_at_key() {
                spice_type = card.word().unwrap_or(spice_type);
            }
        }
        if TYPES.iter().any(|row| row.0 == spice_type.text) {
            while !card.is_done() {
                settings.0.push(card.setting()?);
            }
        }
        Ok((spice_type, settings))
    }

    fn part(&mut self, definition: Definition<'a>) -> Parsed<Part<'a>> {
        let (written, mut settings) = self.model_card(definition, 0)?;
        let Some(&(spice_type, letter, kind)) = TYPES.iter().find(|row| row.0 == written.text) else {
            let help = format!("the types are {}", TYPES.map(|row| row.0).join(", "));
            return Err(written
                .mistake(format!("models of type `{}` are not supported", written.text))
                .help(help));
        };
        let name = self.outline.native_name(Sort::Model, &definition);
        let Some(kind) = kind else { return Ok(Part { name, spice_type, letter, settings }) };
        if let Some(level) = settings.take(&["level"])
            && self.constant(level)?.literal() != Some(1.0)
        {
            return Err(level.mistake(format!("level {} is not supported; only level 1 is", level.text)));
        }
        let is_size = |(key, _): &mut (Text, Text)| letter == 'm' && matches!(key.text, "w" | "l");
        let sizes = Settings(settings.0.extract_if(.., is_size).collect());
        let item = self.device_part(Item::new(kind, written.span()), letter, settings)?;
        self.block().parts.push((Name::new(&name, definition.name.span()), item));
        Ok(Part { name, spice_type, letter, settings: sizes })
    }

    fn device_part(&mut self, mut item: Item, letter: char, settings: Settings<'a>) -> Parsed<Item> {
        let mut others = Settings::default();
        for (key, text) in settings.0 {
            let alias = aliases(letter).iter().find(|row| row.0 == key.text).map(|row| row.1);
            let field =
                alias.unwrap_or(if matches!(key.text, "tref" | "t_measured") { "tnom" } else { key.text });
            if item.schema.index(field).is_none() || (alias.is_none() && matches!(letter, 's' | 'w')) {
                others.0.push((key, text));
                continue;
            }
            let value = if field == "tnom" { self.celsius(text)? } else { self.constant(text)? };
            item = item.with(
                field,
                value * PER_CENTIMETRE.iter().find(|row| row.0 == field).map_or(1.0, |row| row.1),
            );
        }
        let given = |item: &Item, field| match item.get(field) {
            Some(Value::Expr(value)) => Some(value.clone()),
            _ => None,
        };
        if letter == 'q' {
            // SPICE 2 stated leakage as a multiple of `is`, and ngspice still reads large values so.
            for (field, multiple) in [("ise", "c2"), ("isc", "c4")] {
                let multiple = self.take(&mut others, &[multiple])?;
                let multiple = given(&item, field)
                    .map_or(multiple, |value| (value.literal() > Some(1e-4)).then_some(value));
                if let Some(multiple) = multiple {
                    let saturation = given(&item, "is").unwrap_or(Expr::number(1e-16, multiple.span));
                    item = item.with(field, multiple * saturation);
                }
            }
        }
        if letter == 'd'
            && let Some((relative, breakdown)) = self.take(&mut others, &["tbv1"])?.zip(given(&item, "bv"))
        {
            item = item.with("tcv", -(relative * breakdown));
        }
        for (key, _) in others.0.extract_if(.., |(key, _)| is_slight(letter, key.text)) {
            self.notes.add(Topic::IgnoredParameter, key.text);
        }
        let known: Vec<_> = match letter {
            's' | 'w' => aliases(letter).iter().map(|row| row.0).collect(),
            _ => item.schema.field_names().collect(),
        };
        self.refuse_rest(others, &known).map(|()| item)
    }

    pub fn take(&mut self, settings: &mut Settings, names: &[&str]) -> Parsed<Option<Expr>> {
        settings.take(names).map(|text| self.constant(text)).transpose()
    }

    /// Refuses each setting that nothing has taken, unless it has no effect.
    pub fn refuse_rest(&mut self, settings: Settings, known: &[&str]) -> Parsed {
        let mut last = Ok(());
        for (key, value) in settings.0 {
            let is_annotation = ANNOTATIONS.split(' ').any(|known| known == key.text);
            let neutral = neutral_value(key.text);
            if is_annotation || (neutral.is_some() && self.constant(value)?.literal() == neutral) {
                continue;
            }
            let mistake = key.mistake(format!("the parameter `{}` is not supported here", key.text));
            let mistake = match neutral {
                Some(neutral) => {
                    mistake.help(format!("it is accepted only at {neutral}, where it has no effect"))
                }
                None => mistake.suggest(key.text, known.iter().copied()),
            };
            if let Err(earlier) = replace(&mut last, Err(mistake)) {
                self.report(earlier);
            }
        }
        last
    }
}
