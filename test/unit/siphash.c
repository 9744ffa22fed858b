/* SipHash-2-4 of the bytes 0, 1, 2 and so on, under the key 0 to 15. `openssl mac SIPHASH` gives the same. */
#include "base/siphash.h"

#include "tap.h"

int main(void)
{
    uint8_t bytes[64];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)i;
    CHECK(siphash(bytes, bytes, 0) == 0x726fdb47dd0e0e31);
    CHECK(siphash(bytes, bytes, 7) == 0xab0200f58b01d137);
    CHECK(siphash(bytes, bytes, 8) == 0x93f5f5799a932462);
    CHECK(siphash(bytes, bytes, 15) == 0xa129ca6149be45e5);
    CHECK(siphash(bytes, bytes, 63) == 0x958a324ceb064572);
    return tap_done();
}
