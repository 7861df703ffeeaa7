use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Reads the first of some files.
fn load<B: AsRef<[u8]>>(files: &[(&str, B)]) -> Result<Model> {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    checked(Format::Spice.read(&folder.path().join(files[0].0))?)
}

#[test]
fn every_way_of_saving_a_deck_gives_the_same_model() {
    let clean =
        "Filter 10 \u{b5}F\nv1 in 0 sin(0 1 1k)\nr1 in out 1k\nc1 out 0 10\u{b5}\n.tran 1u 1m\n.end\n";
    let untidy = "* Filter 10 \u{b5}F \n\n  V1\tIN 0 SIN (0, 1, ; level\n* between\n\n + 1K) $ tone\nR1 in\u{a0}out \\\\\n1kOhm // load\nC1 OUT 0 C = 10uF\n.TRAN 1US 1ms\n.END\n\x1a";
    let utf16 =
        |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect::<Vec<u8>>();
    let marked = format!("\u{feff}{clean}");
    let variants = [
        untidy.into(),
        clean.replace('\n', "\r\n").into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        clean.trim_end_matches("\n.end\n").into(),
        clean.chars().map(|letter| letter as u8).collect(),
        utf16(clean, u16::to_le_bytes),
        utf16(clean, u16::to_be_bytes),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        marked.into_bytes(),
    ];
    let expected = ron_of(&load(&[("a.cir", clean)]).unwrap());
    for bytes in variants {
        assert_eq!(ron_of(&load(&[("a.cir", bytes)]).unwrap()), expected);
    }
}

#[test]
fn the_first_line_is_a_title_unless_that_would_lose_something() {
    let rest = "\nv2 b 0 1\nr1 a b 1\n";
    assert_eq!(accepted(Format::Spice, &format!("RC low pass 1k{rest}")).title, "RC low pass 1k");
    assert_eq!(accepted(Format::Spice, &format!(".param x=1{rest}")).top.params.len(), 1);
    let error = parse(Format::Spice, &format!("V1 a 0 5{rest}")).unwrap_err();
    assert!(error.to_string().contains("the first line of a deck is its title"));
}

#[test]
fn lines_after_the_end_count_as_in_ngspice() {
    let model = model("i1 0 a 1\nr1 a 0 1\n.end\nr2 a 0 1\nThanks for reading");
    assert!(is_close(resting(&model, "v(a)"), 0.5));
    assert!(
        model.notes[0].ends_with("were read: `r2 a 0 1`")
            && model.notes[1].ends_with("over: `Thanks for reading`")
    );
}

#[test]
fn includes_are_relative_to_the_file_that_has_them() {
    let model = load(&[
        ("a.cir", "title\n.include \"My Parts\\One.inc\" ; why\n.LIB 'corners.lib' Fast\n.lib plain.lib\n.lib C:\\lib\\standard.dio\nv1 a 0 {x+y+z}"),
        ("My Parts/One.inc", ".inc two.inc\n.end"),
        ("My Parts/two.inc", ".param x=1"),
        ("corners.lib", ".lib slow\n.param y=0\n.endl\n.lib fast\n.lib corners.lib base\n.endl fast\n.lib base\n.param y=20\n.endl"),
        ("plain.lib", ".param z=300\n.lib unused\n.param z=0\n.endl"),
    ])
    .unwrap();
    assert!(is_close(resting(&model, "v(a)"), 321.0));
    assert_eq!(model.files.len(), 5);
    assert!(model.notes[0].contains("standard.dio"));
}

#[test]
fn broken_includes_are_refused_with_their_chain() {
    let refusal = |files: &[(&str, &str)]| load(files).unwrap_err().to_string();
    let cycle = refusal(&[("a.cir", "t\n.include b.inc"), ("b.inc", ".include ./a.cir")]);
    assert!(cycle.contains("a file includes itself: a.cir → b.inc → a.cir"), "{cycle}");
    assert!(refusal(&[("a.cir", "t\n.include b.inc")]).contains("cannot read"));
    assert!(refusal(&[("a.cir", "t\n.include .")]).contains("not an ordinary file"));
    assert!(
        refusal(&[("a.cir", "t\n.lib b.lib fsat"), ("b.lib", ".lib fast\n.endl")])
            .contains("did you mean `fast`")
    );
    assert!(refusal(&[("a.cir", "t\n.include b.inc"), ("b.inc", "*\nr1 a")]).contains("b.inc:2:"));
    let chain = |length: usize, times: usize| {
        let sections = (0..length)
            .map(|at| format!(".lib s{at}\n{}.endl\n", format!(".lib b.lib s{}\n", at + 1).repeat(times)));
        refusal(&[
            ("a.cir", "t\n.lib b.lib s0"),
            ("b.lib", &format!("{}.lib s{length}\n.endl", sections.collect::<String>())),
        ])
    };
    assert!(chain(100, 1).contains("includes nest more than 64 deep"));
    assert!(chain(40, 2).contains("the deck expands to more than"));
}

const WORDS: &str = "r1 c1 l1 v1 i1 e1 f1 g1 b1 k1 d1 q1 m1 s1 x1 a b 0 1 2k -1 1e \u{b5} \u{3a9} \u{e9} ( ) { } ' \" , = + * ^ % ; $ \
    \n \n \n \n\n+ v( i( poly( pulse pwl table value ac dc tc ic m ako: d npn params: .model .subckt .ends .param .func \
    .tran .dc .meas .print .ic .lib .endl .options .control .endc .end when trig param at @ [ \\\\";

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_a_model_that_survives_ron_or_else_a_message(
        words in prop::collection::vec((prop::sample::select(WORDS.split(' ').collect::<Vec<_>>()), 0..4), 0..16)
    ) {
        let text: String = words.iter().flat_map(|(word, gap)| [*word, if *gap > 0 { " " } else { "" }]).collect();
        match parse(Format::Spice, &format!("title\n{text}")) {
            Ok(model) => prop_assert_eq!(ron_of(&accepted(Format::Ron, &ron_of(&model))), ron_of(&model)),
            Err(error) => prop_assert!(error.to_string().contains("deck.cir:")),
        }
    }
}
