//! Libraries that one environment has, and whose functions the host runs.

use std::sync::{Arc, LazyLock};

use portcullis_cel::{Aborted, Activation, Arena, EvalError, Host, Library, Output};
use portcullis_value::{Budget, Document};
use serde_json::{Value as Json, json};

use crate::declarations;

static SHOP: LazyLock<Library> = LazyLock::new(|| {
    Library::of_host(&[
        ("shop.echo", "(dyn) -> dyn"),
        ("till", "(string) -> shop.Till"),
        ("size", "shop.Till.() -> int"),
    ])
});

struct Shop;

impl Host for Shop {
    fn call(
        &self,
        function: &str,
        arguments: &[Json],
    ) -> Result<Result<Arc<Document>, String>, Aborted> {
        let result = match (function, &arguments[0]) {
            (_, argument) if argument == "unknown" => return Err(Aborted),
            (_, argument) if argument == "wrong" => return Ok(Err("no such till".into())),
            ("till", name) => json!({"name": name}),
            ("size", till) => json!(till["name"].as_str().unwrap().len()),
            (_, argument) => argument.clone(),
        };
        Ok(Ok(Document::from(result).into()))
    }
}

fn run(source: &str) -> Result<Json, EvalError> {
    let program = declarations().library(&SHOP).compile(source, &[]).unwrap();
    let (arena, budget) = (Arena::new(), Budget::for_input(0, None));
    Activation::new(&arena, &[], &budget)
        .with_host(&Shop)
        .evaluate(&program)
        .and_then(Output::to_json)
}

#[test]
fn the_host_takes_and_gives_values_of_any_type_and_of_its_own() {
    assert_eq!(run("shop.echo({'b': [1], 'a': [2], 'Z': []}).a[0] + 1").unwrap(), json!(3));
    assert_eq!(run("till('east').size() + 'ab'.size()").unwrap(), json!(6));
}

#[test]
fn an_operator_absorbs_an_error_of_the_host_but_not_an_abort() {
    assert_eq!(run("till('wrong').size() == 1").unwrap_err().to_string(), "no such till");
    assert_eq!(run("till('wrong').size() == 1 || true").unwrap(), json!(true));
    assert!(matches!(run("till('unknown').size() == 1 || true"), Err(EvalError::Aborted)));
}

#[test]
fn another_environment_does_not_have_the_library() {
    let refusal = |source| declarations().compile(source, &[]).unwrap_err().to_string();
    assert!(refusal("till('east')").contains("undeclared reference to 'till'"));
    assert!(refusal("shop.echo(1)").contains("undeclared reference to"));
    let opaque = declarations().library(&SHOP).compile("till('east').name", &[]).unwrap_err();
    assert!(opaque.to_string().contains("shop.Till"), "{opaque}");
}
