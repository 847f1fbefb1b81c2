//! CUE templates.

use portcullis_cue::{Node, parse, resolve};

use crate::{Target, assert_within, seeds};

/// The CUE parser, and the resolution of names.
pub const CUE: Target = Target {
    name: "cue",
    check: |data| str::from_utf8(data).is_ok_and(check_source),
    seeds: || {
        let rows = seeds::first_column("crates/languages/cue/tests/cue", " ⇒");
        let templates = seeds::files("crates/languages/cue/tests/cue/templates", ".cue");
        let lines = templates.iter().flat_map(|template| template.lines()).map(String::from);
        let rows = rows.iter().map(|row| row.replace('⏎', "\n"));
        rows.chain(lines).chain(templates.iter().cloned()).collect()
    },
    tokens: "if in _|_ ... \"\"\" ''' #\" \"# \\( \\#( \\u00e9 \\ud83d \\x41 @a( _# __ =~ != && || ?: !: \
        X= [X= 0x 1.5Ki 1e+ // \r\n é \u{feff} ((((((((",
};

fn check_source(source: &str) -> bool {
    let parsed = parse(source);
    let errors = match &parsed {
        Ok(file) => {
            file.walk(&mut |node| match node {
                Node::Field(field) => assert!(source.get(field.span.clone()).is_some()),
                Node::Expr(expr) => {
                    assert!(source.get(expr.span.clone()).is_some_and(|text| !text.is_empty()));
                    for inner in expr.operands() {
                        assert!(
                            expr.span.start <= inner.span.start && inner.span.end <= expr.span.end
                        );
                    }
                }
            });
            assert!(parse(&format!("{source}\n// the end")).is_ok());
            resolve(file, &["context"]).errors
        }
        Err(error) => vec![error.clone()],
    };
    for error in errors {
        assert_within(source, error.line as usize, error.column as usize);
        assert!(error.message.len() < 1000 && !error.message.contains(char::is_control));
    }
    parsed.is_ok()
}
