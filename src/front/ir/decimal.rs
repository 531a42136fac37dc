//! Decimal numbers, which are whole numbers of their last place.

use dashu_int::ops::UnsignedAbs;
use dashu_int::{IBig, UBig};

/// The places of a decimal whose grammar does not bound them.
pub const USUAL_PLACES: u16 = 30;
/// Those of the type `fine`, which has every double as it is usually written.
pub const FINE_PLACES: u16 = 400;
pub const MAX_PLACES: u16 = 1000;

pub fn power(places: u16) -> IBig {
    IBig::from(10).pow(places.into())
}

/// The number of units that `text` spells, with any sign and exponent. None if that is not a whole number.
pub fn read(text: &[u8], places: u16) -> Option<IBig> {
    let text =
        std::str::from_utf8(text).ok().filter(|text| text.len() <= 4 * usize::from(MAX_PLACES))?;
    let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits = [whole.strip_prefix(['-', '+']).unwrap_or(whole), fraction].concat();
    digits.bytes().all(|byte| byte.is_ascii_digit()).then_some(())?;
    let digits: IBig = digits.parse().ok()?;
    let shift =
        i32::from(exponent.parse::<i16>().ok()?) + i32::from(places) - fraction.len() as i32;
    let unit = power(shift.unsigned_abs().try_into().ok()?);
    let units = if shift >= 0 {
        digits * unit
    } else {
        (&digits % &unit == IBig::ZERO).then(|| digits / unit)?
    };
    Some(if whole.starts_with('-') { -units } else { units })
}

/// The spellings of so many units, from the shortest to that with every place.
pub fn spellings(units: &IBig, places: u16) -> impl Iterator<Item = String> + use<> {
    let (sign, places) = (if *units < IBig::ZERO { "-" } else { "" }, usize::from(places));
    let digits = format!("{:0>1$}", units.to_string().trim_start_matches('-'), places + 1);
    let point = digits.len() - places;
    let needed = digits[point..].trim_end_matches('0').len();
    (needed..=places).map(move |shown| match shown {
        0 => format!("{sign}{}", &digits[..point]),
        _ => format!("{sign}{}.{}", &digits[..point], &digits[point..point + shown]),
    })
}

/// Two numbers of so many places, with the places in whose last their distance is counted. Where no
/// grammar bounds those, they are as many as one of the two needs.
pub fn measured([a, b]: [IBig; 2], places: u16) -> ([IBig; 2], u16) {
    if places < USUAL_PLACES {
        return ([a, b], places);
    }
    let zeros =
        |number: &IBig| number.unsigned_abs().remove(&UBig::from(10u8)).unwrap_or(usize::MAX);
    let spare = zeros(&a).min(zeros(&b)).min(places.into()) as u16;
    let unit = power(spare);
    ([a / &unit, b / unit], places - spare)
}
