// A pipeline of Redis commands in RESP: arrays of bulk strings.
use std.numbers;

fn arity_ok(name: text, n: int) -> bool = match name {
    "PING" => n <= 1,
    "GET" => n == 1,
    "SET" => n == 2,
    "DEL" => n >= 1,
    "MSET" => n >= 2 and n % 2 == 0,
    _ => true,
};

start = command+;

command = "*" n:natural "\r\n" name:bulk arguments:bulk* where {
    require array_length: int(n) == 1 + count(arguments);
    require known_command: upper(name.content) in ["PING", "GET", "SET", "DEL", "MSET"];
    require arity: arity_ok(upper(name.content), count(arguments));
};

bulk = "$" size:natural "\r\n" content:r"[A-Za-z0-9:_]*" "\r\n" where {
    require bulk_length: int(size) == len(content);
};
