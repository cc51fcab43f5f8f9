//! The checksum of TensorBoard's records.

const TABLE: [u32; 256] = {
    const CASTAGNOLI: u32 = 0x82f6_3b78;
    let mut table = [0; 256];
    let mut step = 0;
    while step < 256 * 8 {
        let byte = step / 8;
        let value = if step % 8 == 0 { byte as u32 } else { table[byte] };
        table[byte] = (value >> 1) ^ (CASTAGNOLI * (value & 1));
        step += 1;
    }
    table
};

/// CRC-32C, rotated and offset as TensorFlow stores it.
pub fn masked_crc32c(bytes: &[u8]) -> u32 {
    let crc = !bytes.iter().fold(!0u32, |crc, &byte| TABLE[usize::from(crc as u8 ^ byte)] ^ (crc >> 8));
    crc.rotate_right(15).wrapping_add(0xa282_ead8)
}
