use std::time::{Duration, SystemTime};

use portcullis_value::{Budget, Document, Exhausted, FieldPath};
use serde_json::json;

use crate::{Arena, Env, Error, Expression, Val};

fn input() -> Document {
    Document::from_json(include_bytes!("input.json")).unwrap()
}

fn search_in(env: &Env<'_>, text: &str, input: &Document) -> Result<String, Error> {
    let expression = Expression::compile(text).unwrap_or_else(|error| panic!("{text}: {error}"));
    expression.search(env, input.root().into())?.json_text(env.budget)
}

fn search(text: &str) -> Result<String, Error> {
    search_in(&Env::new(&Arena::default(), &Budget::for_trial(0, None)), text, &input())
}

#[test]
fn answers_as_kyverno_does() {
    let tables = [include_str!("language.txt"), include_str!("functions.txt")];
    let rows = tables.into_iter().flat_map(str::lines);
    for row in rows.filter(|row| !row.is_empty() && !row.starts_with('#')) {
        let (text, expected) = row.split_once(" ⇒ ").unwrap();
        let found = search(text).unwrap_or_else(|error| format!("error: {error}"));
        assert_eq!(found, expected, "{text}");
    }
}

#[test]
fn a_syntax_error_has_its_place() {
    for (text, offset, cause) in [
        ("", 0, "Expected an expression, found the end"),
        ("a.my-key", 4, "a key with a hyphen goes in double quotes"),
        ("a > 1", 4, "it goes in backticks"),
        ("a.b/c", 3, "Unknown char: '/'"),
        ("a || 'é", 5, "Unclosed delimiter: '"),
        ("a[?b = c]", 5, "Expected `]`, found `=`"),
        ("abs(a * b)", 6, "Expected `,` or `)`"),
        ("a[99999999999999999999]", 2, "64-bit integer"),
        ("[`web`]", 1, "invalid JSON"),
        ("{a: b", 5, "Expected a name"),
    ] {
        let error = Expression::compile(text).unwrap_err();
        assert!(error.offset == offset && error.cause.contains(cause), "{text}: {error:?}");
    }
}

#[test]
fn nesting_is_limited_and_length_is_not() {
    for piece in ["(", "!", "[", "{a:", "abs(", "a[?", "a[].", "a==", "a[*].", "*."] {
        let error = Expression::compile(&(piece.repeat(200) + "a")).unwrap_err();
        assert!(error.cause.contains("more than 64 levels"), "{piece}: {error}");
    }
    for piece in ["n.", "n|", "n||", "n&&"] {
        assert_eq!(search(&(piece.repeat(20_000) + "n")).unwrap(), "null");
    }
    let tallest = format!("{}one{}", "(".repeat(62), ".a&&n||one|@)".repeat(62));
    assert_eq!(search(&tallest).unwrap(), "1");
    assert_eq!(search(&format!("s{}", "|[@]".repeat(257))), Err(Exhausted::Memory.into()));
}

#[test]
fn what_grows_pays_and_cannot_be_caught() {
    let doubled = format!("s{}", "|[@,@]".repeat(60));
    for text in [
        format!("{doubled}|to_string(@)"),
        format!("{doubled}|@==@"),
        format!("{doubled}{}", "|[]".repeat(60)),
        format!("s{}", "|join(@,[@,@])".repeat(60)),
        format!("s{}", "|replace_all(@,'',@)".repeat(9)),
        format!("s{}", "|regex_replace_all('',@,@)".repeat(9)),
        "random('(((a{9,})+)+)+')".into(),
    ] {
        assert!(matches!(search(&format!("({text})[]")), Err(Error::Exhausted(_))), "{text}");
    }
    let Err(Error::Failed(message)) = search(&format!("{doubled}|abs(@)")) else { panic!() };
    assert!(message.len() < 1100, "{message}");
}

#[test]
fn what_is_unsupported_cannot_be_caught() {
    for (text, what) in [
        ("is_external_url('https://shop.example')", "\"shop.example\", which needs a DNS look-up"),
        ("image_normalize(s)", "image_normalize in this place"),
        (r#"parse_json('"\ud800"')"#, "this JSON"),
        ("regex_match('\\pL{999}', s)", "this pattern"),
        ("multiply('1h', `1e9`)", "a duration of over 292 years"),
        ("add('1e99999', '1')", "thousands of digits"),
        ("merge(gone)", "merge of <nil>"),
    ] {
        let found = search(&format!("{text}[]"));
        assert!(matches!(&found, Err(Error::Unsupported(it)) if it.contains(what)), "{found:?}");
    }
}

#[test]
fn names_are_asked_for_when_read_and_their_failure_is_final() {
    let (arena, budget) = (Arena::default(), Budget::for_trial(0, None));
    let env = Env::new(&arena, &budget);
    let run = |text: &str| {
        let found = env.compile(text).unwrap().unwrap().search_names(&env, |name| match name {
            "known" => Ok(Some("yes".into())),
            "broken" => Err("no answer"),
            _ => Ok(None),
        });
        found.map(Val::go_text)
    };
    assert_eq!(run("@.known || broken"), Ok("yes".into()));
    assert_eq!(run("[known, absent, known.broken]"), Ok("[yes <nil> <nil>]".into()));
    assert_eq!(run("absent.a"), Err(Error::MissingKey("absent".into())));
    assert!(matches!(run("keys(@)[]"), Err(Error::Unsupported(_))));
    for text in ["broken || known", "!broken", "broken[]", "broken.*", "broken[?a]", "type(broken)"]
    {
        assert_eq!(run(text), Err(Error::Host("no answer")), "{text}");
    }
}

#[test]
fn tells_what_it_reads() {
    for (text, paths, steps) in [
        ("a.\"b c\"[1].d", "a.b c", Some("a.b c[1].d")),
        ("a[-1]", "a", None),
        ("a.b[?c == d].e || length(f.g) > `1`", "a.b f.g", None),
        ("a | {x: b, y: c.d} | x.z", "a.b a.c.d", None),
        ("sort_by(a, &b)", "a", None),
        ("a.['x']", "a", None),
        ("keys(@)", "", None),
    ] {
        let expression = Expression::compile(text).unwrap();
        let found = Vec::from_iter(expression.paths().iter().map(|path| path.join(".")));
        assert_eq!((found.join(" "), found.is_empty()), (paths.into(), false), "{text}");
        let path = steps.map(|_| FieldPath::of(&["a", "b c"]).index(1).key("d"));
        assert_eq!(expression.steps().map(|steps| FieldPath::from_steps(&steps)), path, "{text}");
    }
    assert_eq!(Expression::compile("b.x || a || b.y").unwrap().names(), ["a", "b"]);
}

#[test]
fn a_plain_path_takes_no_memory_and_keeps_its_node() {
    let (arena, budget, input) = (Arena::default(), Budget::for_trial(0, None), input());
    budget.allocate(2 << 20).unwrap();
    let expression = Expression::compile("gone || pod.containers[0].name").unwrap();
    let found = expression.search(&Env::new(&arena, &budget), input.root().into()).unwrap();
    let name = input.root().at(&["pod", "containers"]).item(0).unwrap().get("name");
    assert_eq!(found.stored().unwrap().identity(), name.identity());
}

#[test]
fn an_overlay_merges_maps_and_replaces_the_rest() {
    let (arena, budget) = (Arena::default(), Budget::for_trial(0, None));
    let env = Env::new(&arena, &budget);
    let keep = |json| Val::from(env.keep(Document::from(json)).unwrap());
    let kept = Vec::from_iter((0..100).map(|number| keep(json!(number))));
    assert!((0..100).zip(kept).all(|(number, kept)| kept.as_number() == Some(number.into())));
    let base = keep(json!({"a": {"b": {"c": 1, "d": [1]}, "e": 2.0}}));
    let merged = env.overlay(base, &["a", "b"], keep(json!({"d": {"x": 1}}))).unwrap();
    let expected = json!({"a": {"b": {"c": 1, "d": {"x": 1}}, "e": 2}});
    assert_eq!(merged.to_document(&budget).unwrap(), Document::from(expected));
}

#[test]
fn the_time_the_seed_and_images_come_from_the_host() {
    let run = |text: &str, seed, salt| {
        let (arena, budget) = (Arena::default(), Budget::for_trial(0, None));
        let env = Env {
            now: SystemTime::UNIX_EPOCH + Duration::from_secs(86_400),
            seed: [seed; 16],
            salt,
            normalize_image: Some(&|image| Ok(format!("docker.io/{image}"))),
            ..Env::new(&arena, &budget)
        };
        search_in(&env, text, &input()).unwrap()
    };
    let text = "[time_now(), time_since('2006', '1970', ''), image_normalize('a')]";
    assert_eq!(run(text, 0, ""), r#"["1970-01-02T00:00:00Z","24h0m0s","docker.io/a"]"#);
    let random = "random('^(id|key)-[a-f0-9]{12}x?$')";
    let fits =
        format!("[regex_match('^(id|key)-[a-f0-9]{{12}}x?$', {random}), {random} != {random}]");
    assert_eq!(run(&fits, 0, ""), "[true,true]");
    let first = run(random, 0, "a");
    assert!(first == run(random, 0, "a") && first != run(random, 1, "a"));
    assert_ne!(first, run(random, 0, "b"));
}

#[test]
fn decodes_a_certificate() {
    let input = Document::from(json!(include_str!("certificate.pem")));
    let text = "x509_decode(@).[Subject.Organization, SerialNumber, DNSNames, URIs[0].Path, \
        PublicKey.E, type(PublicKey.N)]";
    let found = search_in(&Env::new(&Arena::default(), &Budget::for_trial(0, None)), text, &input);
    assert_eq!(found.unwrap(), r#"[["Shop"],4660,["web.example"],"/ns/shop",65537,"string"]"#);
}
