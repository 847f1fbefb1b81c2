use super::{budget, rows, yaml};
use crate::conditions::Operator;

#[test]
fn the_key_decides_how_a_condition_reads_its_value() {
    let table = r#"1h ¦ Equals ¦ 3600 ¦ true
        1Gi ¦ Equals ¦ 1024Mi ¦ true
        '1' ¦ Equals ¦ '*' ¦ false
        web ¦ Equals ¦ w* ¦ true
        w* ¦ Equals ¦ web ¦ false
        1 ¦ Equals ¦ '1' ¦ true
        '1' ¦ Equals ¦ 1 ¦ false
        true ¦ Equals ¦ 'true' ¦ false
        [1, {a: b}] ¦ Equals ¦ [1, {a: b}] ¦ true
        null ¦ Equals ¦ null ¦ false
        null ¦ NotEquals ¦ a ¦ false
        '*' ¦ AnyIn ¦ [a] ¦ true
        [a, b] ¦ AnyIn ¦ '["b"]' ¦ true
        [a, b] ¦ AllIn ¦ [a] ¦ false
        [] ¦ AllIn ¦ [a] ¦ true
        [a, b] ¦ AnyNotIn ¦ [a] ¦ true
        [a, b] ¦ AllNotIn ¦ [a] ¦ false
        [1, 9] ¦ AnyNotIn ¦ 1-5 ¦ true
        [a] ¦ AnyNotIn ¦ 1-5 ¦ false
        3 ¦ AnyIn ¦ 1-5 ¦ true
        a ¦ AnyNotIn ¦ 5 ¦ false
        [ab] ¦ In ¦ [a*] ¦ false
        ab ¦ In ¦ [a*] ¦ true
        [a, b] ¦ NotIn ¦ [a] ¦ true
        2Gi ¦ GreaterThan ¦ 1500Mi ¦ true
        90 ¦ GreaterThan ¦ 1m ¦ true
        1.10.0 ¦ GreaterThan ¦ 1.9.0 ¦ true
        1.0.0-rc.1 ¦ LessThan ¦ 1.0.0 ¦ true
        a ¦ LessThanOrEquals ¦ a ¦ false
        61 ¦ DurationGreaterThan ¦ 1m ¦ true"#;
    for [key, operator, value, expected] in rows(table) {
        let holds = Operator::parse(operator).unwrap().holds(
            yaml(key).root(),
            yaml(value).root(),
            &budget(),
        );
        assert_eq!(holds.unwrap().to_string(), expected, "{key} {operator} {value}");
    }
}
