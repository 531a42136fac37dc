//! Constant arguments, attributes and members are folded away. What is left must mean the same.

use std::collections::BTreeSet;

use specgen::{Mode, Options, Spec, Stage};

use crate::dice::Dice;

/// Among them are errors, and excused values.
const ATOMS: [&str; 12] = [
    "flag",
    "shape is Dot",
    "shape.length > 0",
    "shape == Line(1)",
    "known",
    "6 / zero > 1",
    "(if flag then none else 1) == 1",
    "m.same == 2",
    "m.differs == 2",
    "m.same > int(d)",
    "int(d) < 2",
    "present(shape)",
];

fn condition(dice: &mut Dice, depth: u32) -> String {
    if depth == 0 {
        return dice.pick(&ATOMS).to_string();
    }
    let [a, b, c] = [(); 3].map(|()| condition(dice, depth - 1));
    let forms = [
        format!("({a}) and ({b})"),
        format!("({a}) or ({b})"),
        format!("({a}) implies ({b})"),
        format!("not ({a})"),
        format!("if ({a}) then ({b}) else ({c})"),
    ];
    dice.pick(&forms.each_ref().map(String::as_str)).to_string()
}

#[test]
fn folding_constants_adds_no_input_and_loses_none_that_holds() {
    let mut narrowed = 0;
    for seed in 0..60 {
        let rolls = (0..64).map(|roll| crc32fast::hash(&[seed, roll]).wrapping_mul(0x9e37_79b9));
        let dice = &mut Dice(Vec::from_iter(rolls.map(|own| own.to_be_bytes()[0])).into_iter());
        let [known, statement] = [1, 2].map(|depth| condition(dice, depth));
        let source = format!(
            r#"type Shape = Dot | Line(length: int);
            start = "a" item[true, Dot] | "b" item[false, Dot] | "c" item[true, Line(1)] | "d" item[false, none] | "zzz";
            item[flag: bool, shape: Shape] = d:r"[0-3]" m:mark where {{
                let zero = 0;
                let known = {};
                {} {statement};
            }};
            mark = "x" where {{ let same = 2; let differs = 1; }} | "y" where {{ let same = 2; let differs = 2; }};"#,
            known.replace("known", "true"),
            dice.pick(&["require holds:", "when"]),
        );
        let spec = Spec::parse(&source).unwrap();
        let all = (0..32).map(|n: u8| vec![b'a' + n / 8, b'0' + n / 2 % 4, b'x' + n % 2]);
        let is_valid = |input: &Vec<u8>| spec.score(input).unwrap().stage == Stage::Valid;
        let valid = BTreeSet::from_iter(all.chain([b"zzz".to_vec()]).filter(is_valid));
        let generator = spec.generator(Options::new(Mode::Valid).count(1500)).unwrap();
        let made = BTreeSet::from_iter(generator.samples().map(|sample| sample.unwrap().bytes));
        assert!(made.is_subset(&valid), "{source}");
        // What is valid only because its constraint is excused need not be generated.
        let holds = |input: &&Vec<u8>| spec.score(input).unwrap().fulfilled > 0;
        assert!(valid.iter().filter(holds).all(|input| made.contains(input)), "{source}");
        narrowed += usize::from((2..33).contains(&valid.len()));
    }
    assert!(narrowed > 20, "{narrowed}");
}
