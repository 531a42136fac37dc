// A DNS zone file with relative names.
start = "$TTL " r"[1-9][0-9]{1,4}" "\n" soa records:record+;

soa = "@ IN SOA ns admin " r"20[0-9]{8}" " " refresh:seconds " " retry:seconds " " expire:seconds "\n" where {
    require timers: int(retry) < int(refresh) and int(refresh) + int(retry) < int(expire);
};

record = owner:host " IN " kind:"A" " " octet "." octet "." octet "." octet "\n"
    | owner:host " IN " kind:"CNAME" " " target:host "\n"
    | owner:"@" " IN " kind:"NS" " " target:host "\n"
    | owner:"@" " IN " kind:"MX" " " r"[1-9]0" " " target:host "\n";

octet = r"0|[1-9][0-9]{0,2}" where { require octet_range: int(self) <= 255; };
host = r"[a-z][a-z0-9]{0,7}";
seconds = r"[1-9][0-9]{0,6}";

require has_name_server: exists r in start.records: r.kind == "NS";
require target_has_address: forall r in start.records: r.kind != "A" implies (exists a in start.records: a.kind == "A" and text(a.owner) == text(r.target));
require cname_stands_alone: forall r in start.records: r.kind == "CNAME" implies count([o for o in start.records if text(o.owner) == text(r.owner)]) == 1;
