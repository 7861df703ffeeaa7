//! Any text as a model or as an expression. The first byte says which: `r`on, `c`ir, `o`de or `e`.

#![no_main]

use astable::{Error, Model};

const HOST: &str =
    r#"Model(params: {"p": "1 V", "q": 2}, equations: "dx/dt = (p - x) / 1 ms : V", run: (duration: 1))"#;

fn read(kind: u8, text: &str) -> Result<Model, Error> {
    match kind {
        b'r' => Model::from_text(text, "ron"),
        b'c' => Model::from_text(text, "cir"),
        b'o' => Model::from_text(text, "ode"),
        _ => Model::from_ron(HOST).and_then(|mut model| model.set("p", text).map(|()| model)),
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((kind, text)) = bytes.split_first() else { return };
    match read(*kind, &String::from_utf8_lossy(text))
        .and_then(|model| model.check().and_then(|_| model.to_ron()))
    {
        // What a result would store must load, and be the same model.
        Ok(stored) => {
            let again = Model::from_ron(&stored).expect(&stored);
            again.check().expect(&stored);
            assert_eq!(again.to_ron().expect(&stored), stored);
        }
        Err(error) => assert!(!error.to_string().trim().is_empty()),
    }
});
