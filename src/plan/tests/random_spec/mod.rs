//! Random well-typed expressions as spec text, and the grammar whose fields they read.

use specgen_front::ir::{self, Failure, Origin, Program, Request};
use specgen_front::random::Random;

/// The attributes of `start` that expressions read are `k`, `p` and `fixed`.
const GRAMMAR: &str = r#"
type Shape = Dot | Line(length: int);
fn ratio(a: int, b: int) -> int = a / b;
fn choose(c: bool, a: int, b: int) -> int = if c then a else b;
fn below(xs: [int], n: int) -> bool = forall x in xs: x < n or ratio(n, x) == 1;
fn reaches(n: int, m: int) -> bool = n == m or n > 0 and n < 9 and reaches(n - 2, m);
number = d:r"[0-4]" where { let value = int(d); } | "x" where { let other = 1; };
start = a:r"-?[0-9]" "," b:r"[0-3]"? "," t:r"[aB1]{0,3}" "," n:number "," ns:number{0,3} where {
"#;

/// The leaves and the operators of a type, by its letter: `b`ool, `c`ondition (a bool that is rich
/// in logic), `i`nt, `t`ext, `l`ist of ints, `w`ords (a list of texts), and `s`hape.
///
/// `$i` stands for an int, and so on. `#` is a new int variable, which `$I` and the like can read.
#[rustfmt::skip]
fn forms(ty: char) -> (&'static [&'static str], &'static [&'static str]) {
    match ty {
        'c' => (
            forms('b').0,
            &["$b", "$b", "$c and $c", "$c or $c", "$c implies $c", "not $c", "not ($c or $c)",
              "$c implies ($c and $c)", "if $c then $c else $c", "forall # in $l: $C",
              "forall # in $l: $C and $C", "exists # in $l: $C"],
        ),
        'b' => (
            &["true", "false", "present(b)", "int(a) < 3", "int(b) > 1", "n.value != 2", "t == b",
              "6 / int(a) > 1", "p"],
            &["$c", "$c", "$c", "$c", "$b == $b", "forall # in $l: $B", "exists # in $l: $B",
              "forall # in $l: exists y in $l: y == # and $B", "{ let # = $i; $B }", "$i == $i",
              "$i != $i", "$i < $i", "$i > $i", "$i >= $i", "$i <= $i <= $i", "$i in $l",
              "$i not in $l", "$t == $t", "$t != $t", "$t < $t", "$l == $l", "$l <= $l",
              "$t in $w", "present($i)", "distinct($l)", "contains($t, $t)", "starts_with($t, $t)",
              "ends_with($t, $t)", "matches($t, r\"a*1?\")", "$s is Line", "$s != $s",
              "below($l, $i)", "reaches($i, $i)"],
        ),
        'i' => (
            &["0", "1", "2", "-3", "int(a)", "int(a)", "int(b)", "n.value", "len(t)", "count(ns)",
              "k", "fixed", "0x7ffffffffffffff", "0x8000000000000000"],
            &["$i + $i", "$i - $i", "$i * $i", "$i / $i", "$i % $i", "$i & $i", "$i | $i",
              "$i ^ $i", "$i << $i % 70", "$i >> $i", "-$i", "abs($i)", "min($i, $i)",
              "max($i, $i)", "min($l)", "max($l)", "sum($l)", "count($l)", "count($w)", "$l[$i]",
              "len($t)", "int($t)", "int($t, 16)", "be($t)", "le($t)", "if $b then $i else $i",
              "if $b then $i else none", "{ let # = $i; $I }",
              "fold(total = $i, # in $l: total * 2 + $I)", "ratio($i, $i)", "choose($b, $i, $i)",
              "$s.length", "match $s { Line(#) if $B => $I, Dot => $i }",
              "sum([if $B then 1 else 0 for # in $l])", "sum([if $B then 0 else 1 for # in $l])",
              "sum([1 for # in $l if $B])"],
        ),
        't' => (
            &["\"\"", "\"a\"", "\"1\"", "\"a longer text\"", "text(a)", "text(b)", "text(t)",
              "text(ns)"],
            &["$t ++ $t", "digits($i)", "lower($t)", "upper($t)", "hex($t)", "$t[$i]", "$t[$i:]",
              "$t[1:$i]", "join($w)", "join($w, $t)", "$w[$i]", "if $b then $t else $t"],
        ),
        'l' => (
            &["range(0)", "[2, 0, 1]", "range(int(b))", "[int(a), 1]", "[m.value for m in ns]",
              "bytes(t)"],
            &["[$i]", "[$i, $i]", "$l ++ $l", "[$I for # in $l]", "[$I for # in $l if $B]",
              "flatten([$L for # in $l])", "range($i % 4, $i % 6)", "bytes($t)", "chars($t)",
              "sorted($l)", "reversed($l)", "$l[:$i]", "put($l, $i, $i)", "if $b then $l else $l"],
        ),
        'w' => (
            &["[\"a\", \"1\"]", "[text(m) for m in ns]"],
            &["[$t, $t]", "split($t, \"1\")", "[$T for # in $l]", "sorted($w)"],
        ),
        _ => (&["Dot", "Line(int(b))"], &["Line($i)", "if $b then $s else $s"]),
    }
}

/// An expression of the type with that letter, up to `depth` operators deep.
pub fn expression(random: &mut Random, ty: char, depth: u32) -> String {
    within(random, ty, depth, 0)
}

fn within(random: &mut Random, ty: char, depth: u32, variables: usize) -> String {
    let ((leaves, operators), is_leaf) = (forms(ty), depth == 0 || random.percent(15));
    if is_leaf && ty == 'i' && variables > 0 && random.percent(60) {
        return format!("x{}", random.index(variables));
    }
    let form = random.pick(if is_leaf { leaves } else { operators }).unwrap();
    let form = form.replace('#', &format!("x{variables}"));
    let mut parts = form.split('$');
    let mut text = format!("({}", parts.next().unwrap());
    for part in parts {
        let letter = char::from(part.as_bytes()[0]);
        let variables = variables + usize::from(letter.is_ascii_uppercase());
        text += &within(random, letter.to_ascii_lowercase(), depth - 1, variables);
        text += &part[1..];
    }
    text + ")"
}

/// The grammar, with `statements` in the `where` of `start` and `items` at top level.
pub fn spec(random: &mut Random, statements: &str, items: &str) -> (String, Program) {
    let k = random.pick(&["int(a) + 1", "6 / int(a)", "int(b) * 2", "bytes(t)[1] % 5"]).unwrap();
    let p = random.pick(&["k > 2", "k == n.value", "count(ns) < 2"]).unwrap();
    let text =
        format!("{GRAMMAR}let k = {k}; let p = {p}; let fixed = 2;\n{statements}\n}};\n{items}\n");
    match ir::compile(&Origin::Text("random".into(), text.clone()), &Request::default()) {
        Ok((program, _)) => (text, program),
        Err(Failure::Call(why)) => panic!("{why}"),
        Err(Failure::Located(sources, problems)) => {
            panic!("{}", problems.iter().map(|p| p.render(&sources, false)).collect::<String>())
        }
    }
}

/// A sentence of the grammar.
pub fn input(random: &mut Random) -> String {
    let fields: [&[&str]; 5] = [
        &["0", "0", "1", "2", "3", "7", "-1", "-4"],
        &["", "", "0", "1", "2", "3"],
        &["", "a", "1", "a1", "11", "B1a"],
        &["0", "1", "2", "4", "x"],
        &["", "0", "21", "33", "104", "1x"],
    ];
    fields.map(|texts| *random.pick(texts).unwrap()).join(",")
}
