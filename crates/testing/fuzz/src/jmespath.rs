//! JMESPath expressions: parsed and evaluated.

use std::sync::LazyLock;

use portcullis_jmespath::{Arena, Env, Error, Expression};
use portcullis_value::Document;

use crate::{Target, seeds, small_budget};

const TESTS: &str = "crates/languages/jmespath/src/tests";

/// The JMESPath parser and evaluator, with Kyverno's functions.
pub const JMESPATH: Target = Target {
    name: "jmespath",
    check: |data| str::from_utf8(data).is_ok_and(check),
    seeds: || {
        let decode = |pem| format!("x509_decode('{pem}')");
        let certificates = seeds::files(TESTS, ".pem").into_iter().map(decode).collect();
        [seeds::first_column(TESTS, " ⇒ "), seeds::literals(TESTS), certificates].concat()
    },
    tokens: "[? [] [*] [::-1] .* || && == != <= & @ ` ' \" \\ `1e308` `-0` `0.5` '8Ei' '1e-9' \
        '2562047h' to_number('nan') 9223372036854775807 -9223372036854775808 |[@,@] é 😀",
};

static INPUT: LazyLock<Document> =
    LazyLock::new(|| Document::from_json(seeds::files(TESTS, ".json")[0].as_bytes()).unwrap());

/// The result as JSON. With `by_name`, the input is supplied one name at a time.
fn evaluate(expression: &Expression, by_name: bool) -> Result<String, Error> {
    let (arena, budget, names) = (Arena::default(), small_budget(), expression.names());
    let env = Env::new(&arena, &budget);
    let found = if by_name {
        expression.search_names(&env, |name| {
            assert!(names.contains(&name), "{name} is not among {names:?}");
            Ok(INPUT.root().find(name).map(Into::into))
        })
    } else {
        expression.search(&env, INPUT.root().into())
    };
    let text = found?.json_text(&budget)?;
    serde_json::from_str::<&serde_json::value::RawValue>(&text).unwrap();
    Ok(text)
}

fn check(source: &str) -> bool {
    let expression = match Expression::compile(source) {
        Ok(expression) => expression,
        Err(error) => {
            assert!(source.is_char_boundary(error.offset), "{error}");
            return false;
        }
    };
    match [false, true].map(|by_name| evaluate(&expression, by_name)) {
        // Only the first run pays for compiling patterns.
        [Err(Error::Exhausted(_)), _] | [_, Err(Error::Unsupported(_) | Error::Exhausted(_))] => {}
        [whole, by_name] => assert_eq!(whole, by_name),
    }
    true
}
