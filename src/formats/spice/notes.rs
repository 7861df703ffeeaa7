//! What the reader has to tell, gathered into one note for each topic.

use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Milli,
    Femto,
    StrayLetters,
    Power,
    ZeroWidth,
    UnusedStart,
    Redefined,
    IgnoredParameter,
    MissingLibrary,
    Command,
    Option,
    Control,
    Measure,
    Unlimited,
    AfterEnd,
    TextAfterEnd,
}

impl Topic {
    fn lead(self) -> &'static str {
        match self {
            Self::Milli => "`M` is milli in SPICE, and `meg` is mega",
            Self::Femto => "`F` is femto in SPICE; for farads, write the number alone",
            Self::StrayLetters => "letters that are neither a prefix nor a unit were ignored",
            Self::Power => "as in ngspice, a power drops the sign of its base; multiply instead to keep it",
            Self::ZeroWidth => "as in ngspice, a pulse of zero width stays high",
            Self::UnusedStart => "`ic=` has no effect unless `.tran` says `uic`",
            Self::Redefined => "defined again, differently; as in ngspice, the first is used",
            Self::IgnoredParameter => "model parameters of small effect were ignored",
            Self::MissingLibrary => "LTspice's own libraries were not found, and were passed over",
            Self::Command => "commands that were passed over",
            Self::Option => "options that were passed over",
            Self::Control => "passed over in `.control`",
            Self::Measure => "measures were passed over, for want of their analysis or of a script's values",
            Self::Unlimited => "the search for a crossing goes on past `to=`",
            Self::AfterEnd => "as in ngspice, lines after `.end` were read",
            Self::TextAfterEnd => "text after `.end` was passed over",
        }
    }
}

#[derive(Default)]
pub(super) struct Notes(BTreeMap<Topic, Vec<String>>);

impl Notes {
    const MOST_LISTED: usize = 30;

    pub fn add(&mut self, topic: Topic, subject: &str) {
        const LONGEST: usize = 60;
        let subject = &subject[..subject.floor_char_boundary(LONGEST)];
        let subjects = self.0.entry(topic).or_default();
        if subjects.len() <= Self::MOST_LISTED && !subjects.iter().any(|known| known == subject) {
            subjects.push(subject.into());
        }
    }

    pub fn into_sentences(self) -> Vec<String> {
        let sentence = |(topic, subjects): (Topic, Vec<String>)| {
            let more = if subjects.len() > Self::MOST_LISTED { " and more" } else { "" };
            let listed = subjects.iter().take(Self::MOST_LISTED);
            let listed: Vec<_> =
                listed.map(|subject| format!("`{}`", subject.replace(char::is_control, " "))).collect();
            format!("{}: {}{more}", topic.lead(), listed.join(", "))
        };
        self.0.into_iter().map(sentence).collect()
    }
}
