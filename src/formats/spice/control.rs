//! `.control` blocks. Their plain analyses and measures are taken up; nothing in them is ever executed.

use std::mem::take;

use foldhash::HashSet;

use super::Parsed;
use super::command::OTHER_ANALYSES;
use super::notes::Topic;
use super::options::changes_results;
use super::reader::Reader;
use super::text::Text;
use crate::expr::is_name_letter;

/// Commands that change the circuit or steer a run.
const REFUSED: &str = "alter altermod alterparam source circbyline mc_source setcirc remcirc stop resume step \
    goto optran snload codemodel osdi pre_osdi alias";

#[derive(Default)]
struct Script<'a> {
    /// How many loops and conditions are open.
    depth: usize,
    has_run: bool,
    has_quit: bool,
    /// How many analyses the dot commands ask for.
    dotted: usize,
    /// Names that `let` defines, and measures that were passed over.
    vectors: HashSet<&'a str>,
    /// Each with how many analyses had been asked for by then.
    measures: Vec<(Text<'a>, usize)>,
}

impl<'a> Reader<'a> {
    /// Returns the script's measures, each with the length that `ran` had at its line.
    pub fn script(&mut self) -> Vec<(Text<'a>, usize)> {
        let mut script = Script { dotted: self.analyses.len(), ..Script::default() };
        let lines = take(&mut self.outline.script);
        self.each(lines, |reader, line| reader.script_line(&mut script, line));
        script.measures
    }

    fn script_line(&mut self, script: &mut Script<'a>, line: Text<'a>) -> Parsed {
        let mut rest = line;
        let Some(mut keyword) = rest.word().filter(|word| !word.text.starts_with('#')) else { return Ok(()) };
        keyword.take(usize::from(keyword.text.starts_with('.')));
        let name = keyword.text;
        let refuse = |problem: &str| {
            Err(keyword
                .mistake(format!("`{name}` {problem}"))
                .help("only plain analyses in `.control` are run"))
        };
        let mentions =
            |test: &dyn Fn(&str) -> bool| rest.text.split(|letter| !is_name_letter(letter)).any(test);
        let is_analysis = matches!(name, "op" | "dc" | "ac" | "tran" | "run");
        let is_option = matches!(name, "option" | "options");
        match name {
            _ if script.has_quit => self.notes.add(Topic::Control, name),
            _ if REFUSED.split(' ').any(|known| known == name) => {
                return refuse("changes the circuit or its run");
            }
            "set" | "unset" if changes_results(rest.peek()) => {
                return refuse("changes an option; use `.options`");
            }
            _ if (is_analysis || is_option) && script.depth > 0 => {
                return refuse("stands in a loop or a condition");
            }
            _ if (is_analysis || is_option) && rest.text.contains('$') => {
                return refuse("uses a variable of the script");
            }
            "run" => {
                script.has_run = true;
                self.ran.extend(0..script.dotted);
            }
            _ if is_analysis => {
                script.has_run = true;
                self.analysis(keyword, rest)?;
            }
            _ if is_option => self.options(rest, !script.has_run)?,
            "save" if script.depth == 0 && !rest.text.contains('$') => self.record(rest, true)?,
            "meas"
                if script.depth > 0
                    || rest.text.contains('$')
                    || mentions(&|word| script.vectors.contains(word)) =>
            {
                rest.word();
                script.vectors.insert(rest.peek());
                self.notes.add(Topic::Measure, rest.peek());
            }
            "meas" => script.measures.push((rest, self.ran.len())),
            "quit" | "exit" if script.depth == 0 => script.has_quit = true,
            "end" => script.depth = script.depth.saturating_sub(1),
            _ => {
                script.depth +=
                    usize::from(matches!(name, "if" | "while" | "dowhile" | "repeat" | "foreach"));
                script.has_run |= OTHER_ANALYSES.contains(&name);
                if name == "let" {
                    script.vectors.insert(rest.peek());
                }
                self.notes.add(Topic::Control, name);
            }
        }
        Ok(())
    }
}
