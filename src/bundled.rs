//! The models that ship inside the program.

use std::path::{Path, PathBuf};

use crate::error::{Mistake, Result, Span};
use crate::store::Destination;

/// A model that ships inside the program.
#[derive(Clone, Copy, Debug)]
pub struct Bundled {
    /// The name of its file, without `.ron`.
    pub name: &'static str,
    /// The file.
    pub text: &'static str,
}

macro_rules! bundled {
    ($($folder:literal: $($name:literal),+;)+) => {
        &[$($(Bundled { name: $name, text: include_str!(concat!("../", $folder, "/", $name, ".ron")) }),+),+]
    };
}

impl Bundled {
    /// All the models.
    pub const ALL: &[Self] = bundled!(
        "netlists": "astable", "astable_plain", "astable_textbook", "astable_knob";
        "models": "rivalry", "rivalry_spiking", "rivalry_mosaic", "rivalry_wilson_2003", "rivalry_wilson_2007",
            "rivalry_shpiro_2007", "rivalry_laing_chow_2002", "shading", "shading_multiscale", "shading_spiking",
            "edges_spatial", "edges_temporal", "hybrid_rivalry", "silicon_network", "silicon_neuron";
        "models/benchmarks": "cuba", "coba", "cobahh", "brunel", "stdp", "rate", "adex";
    );

    /// The files for [`Claims`](crate::Claims).
    pub(crate) const COMPARISONS: &[Self] = bundled!("models": "analogy";);

    /// The model or comparison of that name, with or without `.ron`.
    pub fn find(name: &str) -> Result<Self> {
        let name = name.strip_suffix(".ron").unwrap_or(name);
        let all = || Self::ALL.iter().chain(Self::COMPARISONS);
        all().copied().find(|bundled| bundled.name == name).ok_or_else(|| {
            let names = all().map(|bundled| bundled.name);
            Mistake::new(Span::NONE, format!("no bundled model is named `{name}`"))
                .suggest(name, names)
                .into()
        })
    }

    /// Writes it out to be edited: to `file`, or else to a new file in the current folder.
    pub fn write(self, file: Option<&Path>) -> Result<PathBuf> {
        let destination = match file {
            Some(file) => Destination::replacing(file, &[])?,
            None => Destination::fresh(Path::new(""), self.name, "ron")?,
        };
        destination.write(self.text.as_bytes())
    }
}
