/* The signer, against cases from AWS's published test suite for Signature Version 4. */
// sources: libexec/key-broker/sigv4.c
// libs: -lcrypto
#include "../../libexec/key-broker/sigv4.h"

#include "tap.h"

#define KEYS "AKIDEXAMPLE:wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"
#define SCOPE "20150830/us-east-1/service/aws4_request"
#define OLD_SIGNATURE "AWS4-HMAC-SHA256 Credential=stand-in/" SCOPE ", SignedHeaders=host, Signature=0"

static const struct {
    const char *name, *method, *target, *type, *body, *signature;
} cases[] = {
    {"get-vanilla", "GET", "/", NULL, "", "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"},
    {"get-slash", "GET", "//", NULL, "", "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"},
    {"get-slash-dot-slash", "GET", "/./", NULL, "", "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"},
    {"get-slashes", "GET", "//example//", NULL, "", "9a624bd73a37c9a373b5312afbebe7a714a789de108f0bdfe846570885f57e84"},
    {"get-utf8", "GET", "/\u1234", NULL, "", "8318018e0b0f223aa2bbf98705b62bb787dc9c0e678f255a891fd03141be5d85"},
    {"get-vanilla-query-order-key-case", "GET", "/?Param2=value2&Param1=value1", NULL, "",
     "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500"},
    {"post-vanilla", "POST", "/", NULL, "", "5da7c1a2acd57cee7505fc6676e4e544621c30862966e37dddb68e92efbe5d6b"},
    {"post-x-www-form-urlencoded", "POST", "/", "Content-Type: application/x-www-form-urlencoded", "Param1=value1",
     "ff11897932ad3f4e8b18135d722051e5ac45fc38421b1da7b9d196a0fe09473a"},
};

static bool signs(const char *key, const Strings *given)
{
    AUTO_STRINGS Strings headers = {0};
    Error error;
    strings_add_all(&headers, given->items);
    return sigv4_sign(key, &(SignedRequest){"GET", "/", "example.amazonaws.com", ""}, &headers, &error);
}

int main(void)
{
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_STRINGS Strings headers = {0};
        char hash[SHA256_TEXT_SIZE];
        Error error;
        strings_add(&headers, "Authorization: " OLD_SIGNATURE);
        STRINGS_ADD(&headers, "X-Amz-Security-Token: old", "User-Agent: test", "X-Amz-Date: 20150830T123600Z",
                    cases[i].type);
        sigv4_hash(cases[i].body, strlen(cases[i].body), hash);
        const SignedRequest request = {cases[i].method, cases[i].target, "example.amazonaws.com", hash};
        CHECK_ROW(cases[i].name, sigv4_sign(KEYS, &request, &headers, &error) &&
                                     ends_with(headers.items[headers.count - 1], cases[i].signature));
    }
    CHECK(sigv4_is_by(OLD_SIGNATURE, "stand-in") && !sigv4_is_by(OLD_SIGNATURE, "stand"));
    CHECK(!sigv4_is_by("Bearer stand-in/", "stand-in"));
    CHECK(signs(KEYS, WORDS("Authorization: " OLD_SIGNATURE, "X-Amz-Date: 20150830T123600Z")));
    CHECK(!signs("only-a-token", WORDS("Authorization: " OLD_SIGNATURE, "X-Amz-Date: 20150830T123600Z")));
    CHECK(!signs(KEYS, WORDS("Authorization: " OLD_SIGNATURE)));
    CHECK(!signs(KEYS, WORDS("Authorization: AWS4-HMAC-SHA256 Credential=x/20150830", "X-Amz-Date: 20150830T123600Z")));
    return tap_done();
}
