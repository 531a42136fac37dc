// An X12 functional group of purchase orders, with its control numbers and counts.
use std.numbers;

start = "GS*PO*" party "*" party "*" opened:natural "~\n" sets:order+ "GE*" n:natural "*" closed:natural "~\n" where {
    require control_numbers_match: opened == closed;
    require set_count: int(n) == count(sets);
    require unique_control_numbers: distinct([text(s.opened) for s in sets]);
};

order = "ST*850*" opened:control "~\n" "BEG*00*SA*" party "~\n" note* items:item+ "CTT*" lines:natural "*" quantity:natural "~\n"
        "SE*" segments:natural "*" closed:control "~\n" where {
    require control_numbers_match: opened == closed;
    require segment_count: int(segments) == count(split(self, "~")) - 1;
    require totals: int(lines) == count(items) and int(quantity) == sum([int(i.quantity) for i in items]);
    require lines_numbered: [int(i.number) for i in items] == range(1, count(items) + 1);
};

item = "PO1*" number:natural "*" quantity:r"[1-9][0-9]{0,2}" "*EA~\n";
note = "MSG*" r"[A-Z ]+" "~\n";
control = r"[0-9]{4}";
party = r"[A-Z0-9]{2,10}";
