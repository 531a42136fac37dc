// Intel HEX: data records in address order, then the end-of-file record.
start = records:record+ ":00000001FF\n" where {
    require no_overlap: forall i in range(1, count(records)): records[i - 1].end <= records[i].begin;
};

record = ":" size:pair high:pair low:pair "00" data:pair+ check:pair "\n" where {
    let begin = high.value * 256 + low.value;
    let end = begin + count(data);
    require byte_count: size.value == count(data);
    require within_64k: end <= 0x10000;
    require checksum: (size.value + high.value + low.value + sum([d.value for d in data]) + check.value) % 256 == 0;
};

pair = h:r"[0-9A-F]{2}" where { let value = int(h, 16); };
