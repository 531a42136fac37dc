// Checksums and check digits. `crc32(x)` and `adler32(x)` are built in.

fn sum8(x: text) -> int = sum(bytes(x)) % 256;
fn xor8(x: text) -> int = sum([sum([b >> i & 1 for b in bytes(x)]) % 2 << i for i in range(8)]);

/// RFC 1071: the complement of the one's complement sum of 16-bit words.
fn internet_checksum(x: text) -> int = {
    let data = bytes(x);
    let total = sum([data[i] << 8 - i % 2 * 8 for i in range(len(x))]);
    0xffff - min(total, (total - 1) % 0xffff + 1)
};

/// The digit that Luhn's algorithm appends to `body`.
fn luhn_digit(body: text) -> int = {
    let data = bytes(body);
    let doubled = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9];
    -sum([if (len(body) - i) % 2 == 1 then doubled[data[i] - 48] else data[i] - 48 for i in range(len(body))]) % 10
};

/// The digit that EAN-13, UPC and ISBN-13 append to `body`.
fn ean_digit(body: text) -> int = {
    let data = bytes(body);
    -sum([(data[i] - 48) * (if (len(body) - i) % 2 == 1 then 3 else 1) for i in range(len(body))]) % 10
};

// Common CRCs, by the names of their catalogue.
fn crc8_smbus(x: text) -> int = crc(x, 8, 0x07, 0, false, 0);
fn crc16_arc(x: text) -> int = crc(x, 16, 0x8005, 0, true, 0);
fn crc16_modbus(x: text) -> int = crc(x, 16, 0x8005, 0xffff, true, 0);
fn crc16_xmodem(x: text) -> int = crc(x, 16, 0x1021, 0, false, 0);
fn crc32c(x: text) -> int = crc(x, 32, 0x1edc6f41, 0xffffffff, true, 0xffffffff);
fn crc64_xz(x: text) -> int = crc(x, 64, 0x42f0e1eba9ea3693, 0xffffffffffffffff, true, 0xffffffffffffffff);
