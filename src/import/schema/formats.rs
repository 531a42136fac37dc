//! The values of `format` that have a meaning here.

use super::test::Test;
use crate::grammar::regex_literal;

pub struct Format {
    /// All the texts of its standard.
    regex: String,
    /// What else that asks of a text, which stands at `@`.
    condition: Option<&'static str>,
    /// Those that the common validators accept too. None needs an escape in JSON.
    pub agreed: String,
    /// Those that look like real ones.
    pub usual: String,
}

impl Format {
    pub fn spelling(&self, text: &str) -> Test {
        Test::atom(format!("matches({text}, {})", regex_literal(&self.regex, false)))
    }

    pub fn test(&self, text: &str) -> Test {
        let condition = self.condition.map(|own| Test::relation(own.replace('@', text)));
        Test::all([self.spelling(text)].into_iter().chain(condition))
    }
}

const MONTH_AND_DAY: &str =
    "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)";
const LEAP_YEAR: &str = "([0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)";
const HOURS: &str = "([01][0-9]|2[0-3]):[0-5][0-9]";
const OCTET: &str = "(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])";
const LABEL: &str = "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?";
const ATOM: &str = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]";
const DOMAIN: &str = r"([A-Za-z0-9]{1,8}(-[A-Za-z0-9]{1,8})?\.){1,3}[A-Za-z]{2,6}";
const HOST: &str = r"([a-z]{2,8}\.)?example\.(com|org|net)";
const USUAL_IPV6: &str = "2001:db8(:(:[0-9a-f]{1,4}){1,3}|(:[0-9a-f]{1,4}){6})";
const PATH: &str = r"(/[a-z]{2,8}){0,3}(\?[a-z]{1,4}=[0-9]{1,3})?";

pub fn find(name: &str) -> Option<Format> {
    let date = format!("([0-9]{{4}}-{MONTH_AND_DAY}|{LEAP_YEAR}-02-29)");
    // Python has no year 0, and Java no zone that is more than 18 hours off.
    let agreed_date =
        format!("([1-9][0-9]{{3}}-{MONTH_AND_DAY}|(19|20)(0[48]|[2468][048]|[13579][26])-02-29)");
    let usual_date = format!("((19[7-9]|20[0-3])[0-9]-{MONTH_AND_DAY}|20(00|24)-02-29)");
    let time = format!(r"{HOURS}:([0-5][0-9]|60)(\.[0-9]+)?([Zz]|[+-]{HOURS})");
    let agreed_time =
        format!(r"{HOURS}:[0-5][0-9](\.[0-9]{{1,9}})?(Z|[+-](0[0-9]|1[0-3]):[0-5][0-9])");
    let usual_time = format!(r"{HOURS}:[0-5][0-9](\.[0-9]{{3}})?(Z|[+-]0[0-9]:[03]0)");
    let ipv4 = format!(r"{OCTET}(\.{OCTET}){{3}}");
    let hostname = format!(r"{LABEL}(\.{LABEL})*");
    let [regex, agreed, usual] = match name {
        "date" => [date, agreed_date, usual_date],
        "time" => [time, agreed_time, usual_time],
        "date-time" => [
            format!("{date}[Tt]{time}"),
            format!("{agreed_date}T{agreed_time}"),
            format!("{usual_date}T{usual_time}"),
        ],
        "duration" => {
            let time = "T(nH(nM(nS)?)?|nM(nS)?|nS)";
            let form = format!("P((nY(nM(nD)?)?|nM(nD)?|nD)({time})?|{time}|nW)");
            [form.replace('n', "[0-9]+"), form.replace('n', "[0-9]{1,3}"), "P([1-9]D)?T[1-9]H([1-5][0-9]M)?".into()]
        }
        "email" => [
            format!(
                r#"({ATOM}+(\.{ATOM}+)*|"([ !#-\[\]-~]|\\[ -~])*")@({hostname}|\[({ipv4}|IPv6:({}))\])"#,
                ipv6(&ipv4)
            ),
            format!(r"{ATOM}{{1,12}}(\.{ATOM}{{1,12}}){{0,2}}@{DOMAIN}"),
            format!(r"[a-z]{{2,8}}(\.[a-z]{{2,8}})?@{HOST}"),
        ],
        "hostname" => [hostname, DOMAIN.to_owned(), HOST.to_owned()],
        "ipv4" => [ipv4.clone(), ipv4.clone(), ipv4],
        "ipv6" => [ipv6(&ipv4), ipv6(&ipv4), USUAL_IPV6.to_owned()],
        "uri" | "iri" | "uri-reference" | "iri-reference" => uri(name, &ipv4),
        "uuid" => [
            "[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}",
            "[0-9A-Fa-f]{8}-[0-9A-Fa-f]{4}-[1-5][0-9A-Fa-f]{3}-[89ABab][0-9A-Fa-f]{3}-[0-9A-Fa-f]{12}",
            "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}",
        ]
        .map(String::from),
        "json-pointer" => [
            "(/([^/~]|~[01])*)*",
            r"(/([ !#-.0-\[\]-}]|~[01])*)*",
            "(/([a-z]{2,8}|[0-9])){1,3}",
        ]
        .map(String::from),
        "byte" => {
            let digit = "[A-Za-z0-9+/]";
            [
                format!("({digit}{{4}})*({digit}{{2}}==|{digit}{{3}}=)?"),
                format!("({digit}{{4}})*({digit}[AQgw]==|{digit}{{2}}[AEIMQUYcgkosw048]=)?"),
                format!("({digit}{{4}}){{1,6}}({digit}[AQgw]==)?"),
            ]
        }
        _ => return None,
    };
    let condition = match name {
        "time" => Some("json_has_right_second(@)"),
        "date-time" => Some("json_has_right_second(@[11:])"),
        "hostname" => Some("len(@) <= 253"),
        _ => None,
    };
    Some(Format { regex, condition, agreed, usual })
}

/// By RFC 3986 and RFC 3987.
fn uri(name: &str, ipv4: &str) -> [String; 3] {
    let [wide, private] = match name.starts_with("iri") {
        true => [
            r"\xa0-\x{d7ff}\x{f900}-\x{fdcf}\x{fdf0}-\x{ffef}\x{10000}-\x{efffd}",
            r"\x{e000}-\x{f8ff}\x{f0000}-\x{10fffd}",
        ],
        false => ["", ""],
    };
    let among = |more: &str| format!("([A-Za-z0-9._~!$&'()*+,;={more}-]|%[0-9A-Fa-f]{{2}})");
    let with = |more: &str| among(&format!("{more}{wide}"));
    let literal = format!(r"\[({}|[Vv][0-9A-Fa-f]+\.[A-Za-z0-9._~!$&'()*+,;=:-]+)\]", ipv6(ipv4));
    let (step, segments) = (with(":@"), format!("(/{}*)*", with(":@")));
    let rooted = format!(
        "//({}*@)?({literal}|{}*)(:[0-9]*)?{segments}|/({step}+{segments})?",
        with(":"),
        with("")
    );
    let tail = format!(r"(\?{}*)?(#{}*)?", with(&format!(":@/?{private}")), with(":@/?"));
    let absolute = format!("[A-Za-z][A-Za-z0-9+.-]*:({rooted}|{step}+{segments})?{tail}");

    let (word, step) = ("[A-Za-z0-9._~-]{1,8}", among(":@"));
    let rest = format!(r"(/{step}+)*/?(\?{0}*)?(#{0}*)?", among(":@/?"));
    let host =
        format!(r"({word}(:{word})?@)?({DOMAIN}|{ipv4}|\[{USUAL_IPV6}\])(:[1-9][0-9]{{0,3}})?");
    let agreed = format!(
        "(https?|ftp|wss?|[a-z]{{2,5}}[+.-][a-z0-9]{{2,5}})://{host}{rest}|urn:[a-z]{{2,8}}:{step}+|mailto:[a-z]{{2,8}}@{HOST}"
    );
    match name.ends_with("reference") {
        true => [
            format!("{absolute}|({rooted}|{}+{segments})?{tail}", with("@")),
            format!("{agreed}|({word})?{rest}"),
            format!("(https://{HOST})?{PATH}"),
        ],
        false => [absolute, agreed, format!("https?://{HOST}{PATH}")],
    }
}

/// The width of a signed integer of this format, as OpenAPI has them.
pub fn width(name: &str) -> Option<u32> {
    [("int32", 32), ("int64", 64)].into_iter().find(|known| known.0 == name).map(|known| known.1)
}

/// Whether it says how to show or to store a value, and allows them all.
pub fn is_hint(name: &str) -> bool {
    ["float", "double", "password", "binary"].contains(&name)
}

fn ipv6(ipv4: &str) -> String {
    let group = "[0-9A-Fa-f]{1,4}";
    let last = format!("({group}:{group}|{ipv4})");
    let shortened = (0..8).map(|most_before: usize| {
        let before = match most_before.checked_sub(1) {
            Some(more) => format!("(({group}:){{0,{more}}}{group})?"),
            None => String::new(),
        };
        match most_before {
            7 => format!("{before}::"),
            6 => format!("{before}::{group}"),
            _ => format!("{before}::({group}:){{{}}}{last}", 5 - most_before),
        }
    });
    format!("({group}:){{6}}{last}|{}", shortened.collect::<Vec<_>>().join("|"))
}
