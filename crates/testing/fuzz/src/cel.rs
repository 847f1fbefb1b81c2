//! CEL expressions: parsed, checked and evaluated.

use std::sync::LazyLock;

use portcullis_cel::{Activation, Arena, Declarations, Dialect, EvalError, Program, Type};
use portcullis_value::{Document, Value};
use serde_json::Value as Json;

use crate::{Target, assert_within, sample, seeds, small_budget};

/// Shorter than any expression that is at the limit of nesting.
const SHALLOW: usize = 200;

/// The CEL lexer, parser, checker and evaluator.
pub const CEL: Target = Target {
    name: "cel",
    check: |data| str::from_utf8(data).is_ok_and(check),
    seeds: || {
        let tests = "crates/languages/cel/tests/cel";
        [seeds::first_column(tests, " ⇒ "), seeds::literals(tests)].concat()
    },
    tokens: "o. .? [? && || == != <= in // r' b' ''' \"\"\" \\u \\U \\x \\377 ` 0x 1u 1e308 -0.0 \
        9223372036854775807 -9223372036854775808 18446744073709551615u 2147483648 o.big o.least \
        o.huge .all(x, .map(x, .filter(x, %s %.3f %e %x é 😀",
};

static DIALECTS: LazyLock<[Declarations; 2]> = LazyLock::new(|| {
    [Dialect::Kubernetes, Dialect::Unchecked].map(|dialect| {
        let mut declarations = Declarations::new(dialect);
        declarations.variable("o", 0, Type::Dyn).mutation_types(dialect == Dialect::Kubernetes);
        if dialect == Dialect::Unchecked {
            declarations.extensions().loose_or_value();
        }
        declarations.lazy_variable("list", "o.li.map(x, x + 1)").unwrap();
        declarations
    })
});

/// Compiles an expression that reads `o`.
pub(crate) fn compile(source: &str) -> Program {
    DIALECTS[0].compile(source, &[]).unwrap()
}

pub(crate) fn evaluate(program: &Program, o: Value<'_>) -> Result<Json, EvalError> {
    let (arena, slots, budget) = (Arena::new(), [o], small_budget());
    let activation = Activation::new(&arena, &slots, &budget);
    let output = activation.evaluate(program)?;
    let json = output.to_json();
    output.to_json_patch().ok();
    output.to_apply_configuration().and_then(|_| output.check_mergeable()).ok();
    json
}

fn check(source: &str) -> bool {
    static SAMPLE: LazyLock<Document> = LazyLock::new(sample);
    let accepts = |declarations: &Declarations| match declarations.compile(source, &[]) {
        Err(error) => {
            assert!(source.is_char_boundary(error.offset), "{error}");
            assert_within(source, error.line, error.column);
            false
        }
        Ok(program) => {
            let result = evaluate(&program, SAMPLE.root());
            if source.len() < SHALLOW && result.is_ok() {
                let bracketed = declarations.compile(&format!("({source}\n)"), &[]).unwrap();
                assert_eq!(evaluate(&bracketed, SAMPLE.root()), result);
            }
            true
        }
    };
    accepts(&DIALECTS[0]) | accepts(&DIALECTS[1])
}
