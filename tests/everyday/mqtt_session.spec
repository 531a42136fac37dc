// What an MQTT 3.1.1 client sends: CONNECT, some PUBLISH and PINGREQ packets, DISCONNECT.
use std.binary;

names in_flight: ();

start = connect (publish | b"\xc0\x00")* b"\xe0\x00";

connect = b"\x10" size:remaining b"\x00\x04MQTT\x04\x02" keep_alive:u16 client:string where {
    require remaining_length: size.value == 10 + len(client);
    require client_id_length: 1 <= len(client.content) <= 23;
};

publish = b"\x30" size:remaining topic:string payload:json where {
        require remaining_length: size.value == len(topic) + len(payload);
    }
    | b"\x32" size:remaining topic:string id:packet_id payload:json where {
        require remaining_length: size.value == len(topic) + 2 + len(payload);
        require fresh_packet_id: be(id) not in in_flight;
        declare in_flight[be(id)];
    };

packet_id = rb"[\x00-\x1f][\x00-\xff]" where { require packet_id_not_zero: be(self) != 0; };
string = size:u16 content:r"[A-Za-z/]*" where { require string_length: be(size) == len(content); };
json = r#"\{("[a-z]+":[0-9]+)?\}"#;

remaining = low:rb"[\x00-\x7f]" where { let value = be(low); }
    | low:rb"[\x80-\xff]" high:rb"[\x01-\x7f]" where { let value = be(low) - 128 + 128 * be(high); };
