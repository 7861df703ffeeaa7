//! The `@` options: those that shape a run, and those that matter only to XPP's windows, solvers and AUTO.

use super::outline::{MAPS, Setting, number};
use super::{Parsed, unsupported};
use crate::error::{Mistake, Span};
use crate::expr::Expr;
use crate::model::schema::Kind;
use crate::model::{Item, Name, Value};

/// Tighter than the native default, since these models are compared with accurate solutions of them.
pub(super) const TOLERANCE: f64 = 1e-6;
/// Where time enters the equations, steps are held to so many of XPP's, so that no pulse that it sees is missed.
pub(super) const LONGEST_STEP: f64 = 8.0;

/// XPP knows an option by its start, so that `bounds` is `bound` and `xp2` falls under `xp`.
const WITHOUT_EFFECT: &str = "xp yp zp xlo xhi ylo yhi xmin xmax ymin ymax zmin zmax axes nplot phi theta lt back \
    small big bell but grads width height forecolor mwcolor dwcolor colormap colorvia colorize colorlo colorhi \
    plotfmt ps_ output quiet logfile runnow tutorial smc umc xnc ync nmesh dfgrid dfdraw ncdraw ncol \
    maxstor bound atol dtmin dtmax jac_eps newt_ vmaxpts delay bandup bandlo tor_per dll_ sos \
    ntst nmax npr ds par norm eps auto sec uec spc upc poivar poipln poisgn poistop \
    rangeover rangestep rangelow rangehigh rangereset rangeoldic";

#[derive(Clone)]
pub(super) struct Options {
    total: (f64, Span),
    step: (f64, Span),
    transient: Option<(f64, Span)>,
    stride: f64,
    tolerance: f64,
    /// The letter by which XPP knows it.
    method: char,
    pub origin: f64,
    pub seed: u64,
    /// Those that are unknown, or that ask XPP for more than one plain run.
    pub passed_over: Vec<String>,
}

/// What the equations ask of a run.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    pub has_noise: bool,
    pub is_clocked: bool,
    pub reads_time: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            total: (20.0, Span::NONE),
            step: (0.05, Span::NONE),
            transient: None,
            stride: 1.0,
            tolerance: TOLERANCE,
            method: 'r',
            origin: 0.0,
            seed: 0,
            passed_over: Vec::new(),
        }
    }
}

impl Options {
    pub fn apply(&mut self, (name, value): &Setting) -> Parsed {
        let (is, span) = (|start| name.text.starts_with(start), value.span);
        let read = || number(value).map(|number| number.literal().unwrap_or_default());
        let positive = || match read()? {
            number if number > 0.0 => Ok(number),
            number if number < 0.0 && is("dt") => {
                Err(unsupported(span, "runs backward in time (a negative `dt`)"))
            }
            _ => Err(Mistake::new(span, format!("`{}` must be above zero", name.text))),
        };
        match () {
            () if WITHOUT_EFFECT.split_whitespace().any(is) => {}
            () if is("total") => self.total = (positive()?, span),
            () if is("dt") => self.step = (positive()?, span),
            () if is("trans") => self.transient = Some((read()?, span)),
            () if is("t0") => self.origin = read()?,
            () if is("nout") || is("njmp") => self.stride = positive()?.floor().max(1.0),
            () if is("tol") => self.tolerance = positive()?.clamp(1e-10, TOLERANCE),
            () if is("seed") => self.seed = read()?.abs() as u64,
            () if is("fold") => return Err(unsupported(name.span, "variables on a torus (`fold`)")),
            () if is("meth") => match value.text.chars().next() {
                Some('d') => return Err(unsupported(span, MAPS)),
                Some(letter) if "emragvbqsc582y".contains(letter) => self.method = letter,
                _ => return Err(Mistake::new(span, format!("unknown method `{}`", value.text))),
            },
            () => self.passed_over.push(format!("`{}`", name.text)),
        }
        Ok(())
    }

    /// Whether XPP's method takes noise in Itô's sense, as a clock does.
    pub fn is_euler(&self) -> bool {
        self.method == 'e'
    }

    pub fn transient(&self, needs: Needs) -> Parsed<Item> {
        let ((total, total_span), (step, step_span)) = (self.total, self.step);
        // As in XPP, a time within a tenth of a step of a tick reaches it.
        let on_clock = |time: f64| match (time / step + 0.1).floor() * step {
            ticked if needs.is_clocked && (ticked - time).abs() > 1e-14 * time => ticked,
            _ => time,
        };
        let mut item = Item::new(Kind::Transient, total_span);
        let mut set = |field, value, span| drop(item.set(field, Value::Expr(Expr::number(value, span))));
        set("duration", on_clock(total), total_span);
        if self.origin != 0.0 {
            set("time_offset", self.origin, Span::NONE);
        }
        if let Some((end, span)) = self.transient.filter(|(end, _)| *end > self.origin.max(0.0)) {
            if end - self.origin > total + 0.1 * step {
                return Err(Mistake::new(span, "the transient outlasts the run, so nothing would be stored"));
            }
            // Files that want only the last state make the transient as long as the run.
            set("record_from", on_clock((end - self.origin).min(total - step).max(0.0)), span);
        }
        if !needs.is_clocked {
            set("tolerance", self.tolerance, Span::NONE);
            if needs.reads_time {
                set("max_step", LONGEST_STEP * step, step_span);
            }
            return Ok(item);
        }
        set("step", step, step_span);
        if self.stride > 1.0 {
            set("sample", self.stride * step, step_span);
        }
        if self.method == 'r' && !needs.has_noise {
            item.set("method", Value::Name(Name::new("rk4", Span::NONE)));
        }
        Ok(item)
    }
}
