// An iCalendar file of all-day events, whose properties come in any order.
start = "BEGIN:VCALENDAR\r\nVERSION:2.0\r\n" event+ "END:VCALENDAR\r\n";

event = "BEGIN:VEVENT\r\n" (uid | dtstart | dtend | summary)+ "END:VEVENT\r\n" where {
    require required_once: count(self..uid) == 1 and count(self..dtstart) == 1;
    require optional_at_most_once: count(self..dtend) <= 1 and count(self..summary) <= 1;
    require ends_after_start: forall s in self..dtstart: forall e in self..dtend: int(s.day) < int(e.day);
};

uid = "UID:" id:r"[a-z0-9]{1,8}" "@example.org\r\n";
dtstart = "DTSTART;VALUE=DATE:" day:date "\r\n";
dtend = "DTEND;VALUE=DATE:" day:date "\r\n";
summary = "SUMMARY:" r"[A-Za-z ]+" "\r\n";

date = y:r"[12][0-9]{3}" m:r"[0-9]{2}" d:r"[0-9]{2}" where {
    require real_date: 1 <= int(m) <= 12 and 1 <= int(d) <= days_in(int(y), int(m));
};

fn leap(y: int) -> bool = y % 4 == 0 and (y % 100 != 0 or y % 400 == 0);
fn days_in(y: int, m: int) -> int = [31, if leap(y) then 29 else 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][m - 1];

require unique_uid: distinct([text(u.id) for u in start..uid]);
