//! The values of `format` that have a meaning here.

pub struct Format {
    /// All its texts.
    pub regex: String,
    /// Those that look like real ones.
    pub usual: String,
}

const MONTH_AND_DAY: &str =
    "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)";
const LEAP_YEAR: &str = "([0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)";
const HOURS: &str = "([01][0-9]|2[0-3]):[0-5][0-9]";
const OCTET: &str = "(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])";
const LABEL: &str = "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?";
const ATOM: &str = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+";
const HOST: &str = r"([a-z]{2,8}\.)?example\.(com|org|net)";
const PATH: &str = r"(/[a-z]{2,8}){0,3}(\?[a-z]{1,4}=[0-9]{1,3})?";

pub fn find(name: &str) -> Option<Format> {
    let date = format!("([0-9]{{4}}-{MONTH_AND_DAY}|{LEAP_YEAR}-02-29)");
    let usual_date = format!("((19[7-9]|20[0-3])[0-9]-{MONTH_AND_DAY}|20(00|24)-02-29)");
    let time = format!(r"{HOURS}:([0-5][0-9]|60)(\.[0-9]+)?([Zz]|[+-]{HOURS})");
    let usual_time = format!(r"{HOURS}:[0-5][0-9](\.[0-9]{{3}})?(Z|[+-]0[0-9]:[03]0)");
    let ipv4 = format!(r"{OCTET}(\.{OCTET}){{3}}");
    let hostname = format!(r"{LABEL}(\.{LABEL})*");
    let wide = if name.starts_with("iri") { r"\xa0-\x{10ffff}" } else { "" };
    let part = format!(r"([A-Za-z0-9._~!$&'()*+,;=:@/?\[\]{wide}-]|%[0-9A-Fa-f]{{2}})*");
    let (regex, usual) = match name {
        "date" => (date, usual_date),
        "time" => (time, usual_time),
        "date-time" => (format!("{date}[Tt]{time}"), format!("{usual_date}T{usual_time}")),
        "duration" => {
            let time = "T([0-9]+H([0-9]+M([0-9]+S)?)?|[0-9]+M([0-9]+S)?|[0-9]+S)";
            let days = "([0-9]+Y([0-9]+M([0-9]+D)?)?|[0-9]+M([0-9]+D)?|[0-9]+D)";
            (format!("P({days}({time})?|{time}|[0-9]+W)"), "P([1-9]D)?T[1-9]H([1-5][0-9]M)?".into())
        }
        "email" => (
            format!(r#"({ATOM}(\.{ATOM})*|"([ !#-\[\]-~]|\\[ -~])*")@({hostname}|\[[!-Z^-~]+\])"#),
            format!(r"[a-z]{{2,8}}(\.[a-z]{{2,8}})?@{HOST}"),
        ),
        "hostname" => (hostname, HOST.to_owned()),
        "ipv4" => (ipv4.clone(), ipv4),
        "ipv6" => (ipv6(&ipv4), "2001:db8(:(:[0-9a-f]{1,4}){1,3}|(:[0-9a-f]{1,4}){6})".to_owned()),
        "uri" | "iri" => {
            (format!("[A-Za-z][A-Za-z0-9+.-]*:{part}(#{part})?"), format!("https?://{HOST}{PATH}"))
        }
        "uri-reference" | "iri-reference" => {
            (format!("{part}(#{part})?"), format!("(https://{HOST})?{PATH}"))
        }
        "uuid" => (
            "[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}".to_owned(),
            "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}".to_owned(),
        ),
        "json-pointer" => {
            ("(/([^/~]|~[01])*)*".to_owned(), "(/([a-z]{2,8}|[0-9])){1,3}".to_owned())
        }
        "byte" => {
            let digit = "[A-Za-z0-9+/]";
            let regex = format!("({digit}{{4}})*({digit}{{2}}==|{digit}{{3}}=)?");
            (regex, format!("({digit}{{4}}){{1,6}}({digit}[AQgw]==)?"))
        }
        _ => return None,
    };
    Some(Format { regex, usual })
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
