// A day of the Gregorian calendar.
start = year:r"[0-9]{4}" "-" month:r"[0-9]{2}" "-" day:r"[0-9]{2}" where {
    let length = month_length(int(month), is_leap(int(year)));
    require gregorian: int(year) > 1582;
    require real_month: 1 <= int(month) <= 12;
    require real_day: 1 <= int(day) <= length;
};

fn is_leap(year: int) -> bool = year % 400 == 0 or year % 4 == 0 and year % 100 != 0;
fn month_length(month: int, leap: bool) -> int = match month { 2 if leap => 29, 2 => 28, 4 | 6 | 9 | 11 => 30, _ => 31 };
