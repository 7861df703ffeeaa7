//! `.options` and `.temp`.

use super::Parsed;
use super::algebra::call_with;
use super::notes::Topic;
use super::reader::Reader;
use super::text::Text;
use crate::expr::Expr;
use crate::model::Value;
use crate::model::catalog::TOLERANCE;
use crate::model::schema::Kind;

/// Options that steer only another simulator's numerical methods or its printing.
const PASSED_OVER: &str = "abstol accept acct absdv autostop baudrate brief bypass captab chgtol convabsstep \
    convlimit convstep cptime dccap digstepback distribution expand fastaccess filetype gminfactor gminsteps gramp \
    ingold interp itl1 itl2 itl3 itl4 itl5 itl6 keepopinfo klu library limpts limtim list lvlcod lvltim maxevtiter \
    maxopalter maxord measdgt method minbreak mindeltagmin newtrunc noacct nobias node noecho noinit nomarch nomod \
    noopac noopalter noopiter noout nopage noprbmsg noreuse num_threads numdgt oldlimit opts pivrel pivtol \
    plotabstol plotreltol plotvntol plotwinsize post probe ptrantau reldv savecurrents seed seedinfo solver sparse \
    srcstepmethod srcsteps sstol stepgmin topologycheck trtol trytocompact unwrap vntol warn maxwarns width xmu";

/// Options that change the circuit, and are accepted only at zero.
const REFUSED: [&str; 8] =
    ["rshunt", "cshunt", "gshunt", "rseries", "cshuntintern", "gfarad", "gfloat", "ramptime"];

const HONOURED: [&str; 11] =
    ["temp", "tnom", "gmin", "reltol", "scale", "defl", "defw", "defad", "defas", "maxstep", "delmax"];

/// The options that are used once the analyses and the elements are read.
#[derive(Default)]
pub(super) struct Options {
    /// The unit of the lengths on elements.
    pub scale: Option<Expr>,
    /// Fields of a MOSFET that does not give them.
    pub defaults: Vec<(&'static str, Expr)>,
    /// Fields of every transient that does not give them.
    transient: Vec<(&'static str, Expr)>,
}

pub(super) fn changes_results(option: &str) -> bool {
    HONOURED.contains(&option) || REFUSED.contains(&option)
}

impl Reader<'_> {
    /// With `may_change` false, the card stands where only options without effect can be accepted.
    pub fn options(&mut self, mut card: Text, may_change: bool) -> Parsed {
        while !card.is_done() {
            let name = card.peek();
            if !card.is_at_key() && !changes_results(name) {
                let flag = card.need_word("an option")?;
                self.pass_option(flag)?;
                continue;
            }
            let (key, value) = card.setting()?;
            if !changes_results(name) {
                self.pass_option(key)?;
            } else if REFUSED.contains(&name) {
                if self.constant(value)?.literal() != Some(0.0) {
                    return Err(
                        key.mistake(format!("the option `{name}` changes the circuit, and is not supported"))
                    );
                }
            } else if may_change {
                self.option(name, value)?;
            } else {
                let message = format!("`{name}` can only be set for the whole circuit, before any analysis");
                return Err(key.mistake(message));
            }
        }
        Ok(())
    }

    fn pass_option(&mut self, key: Text) -> Parsed {
        if !PASSED_OVER.split(' ').any(|known| known == key.text) {
            let known = PASSED_OVER.split(' ').chain(HONOURED);
            return Err(key.mistake(format!("unknown option `{}`", key.text)).suggest(key.text, known));
        }
        self.notes.add(Topic::Option, key.text);
        Ok(())
    }

    pub fn option(&mut self, name: &str, text: Text) -> Parsed {
        let value = if matches!(name, "temp" | "tnom") { self.celsius(text)? } else { self.constant(text)? };
        let options = &mut self.options;
        match name {
            "temp" => drop(self.model.settings.set("temperature", Value::Expr(value))),
            "tnom" | "gmin" => drop(self.model.settings.set(name, Value::Expr(value))),
            "scale" => options.scale = Some(value),
            "defl" => options.defaults.push(("l", value)),
            "defw" => options.defaults.push(("w", value)),
            "defad" => options.defaults.push(("ad", value)),
            "defas" => options.defaults.push(("as", value)),
            "reltol" => {
                const TIGHTEST: f64 = 1e-10;
                options.transient.retain(|(field, _)| *field != "tolerance");
                let tolerance = match value.literal() {
                    Some(loose) if loose >= TOLERANCE => None,
                    Some(tight) => Some(Expr::number(tight.max(TIGHTEST), value.span)),
                    None => Some(call_with("min", call_with("max", value.clone(), TIGHTEST), TOLERANCE)),
                };
                match tolerance {
                    Some(tolerance) => options.transient.push(("tolerance", tolerance)),
                    None if value.literal() == Some(TOLERANCE) => {}
                    None => self.notes.add(Topic::Option, name),
                }
            }
            _ => options.transient.push(("max_step", value)),
        }
        Ok(())
    }

    pub fn apply_options_to_transients(&mut self) {
        for transient in self.model.analyses.iter_mut().filter(|analysis| analysis.kind() == Kind::Transient)
        {
            for (field, value) in self.options.transient.iter().rev() {
                if transient.get(field).is_none() {
                    transient.set(field, Value::Expr(value.clone()));
                }
            }
        }
    }
}
