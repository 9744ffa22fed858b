/* Each format loses its secrets and stays valid, and what only looks like a secret stays. */
#include "policy/redact.h"

#include "policy/tokens.h"
#include "tap.h"

static const struct {
    const char *given, *wanted; /* NULL if it stays as it is */
} cases[] = {
    {"//host/:_authToken=x y\nregistry=u", "//host/:_authToken=\nregistry=u"},
    {"_auth=x\r\n//host/:_password=\"x\"", "_auth=\r\n//host/:_password=\"\""},
    {"\"//host/:_authToken\" \"x\"", "\"//host/:_authToken\" \"\""},
    {"a:\n  npmAuthToken: x\n  npmAuthIdent: 'x'\n  b: c", "a:\n  npmAuthToken: \"\"\n  npmAuthIdent: ''\n  b: c"},
    {"BUNDLE_A__ORG: \"me:x\"\nBUNDLE_BUILD__PG: \"y\"", "BUNDLE_A__ORG: \"\"\nBUNDLE_BUILD__PG: \"y\""},
    {"password: |\n  x\n  y\nnext: z", "password: \"\"\nnext: z"},
    {"<id>a</id><password>x<![CDATA[y]]></password>", "<id>a</id><password></password>"},
    {"<github.token>\nx\n</github.token>", "<github.token></github.token>"},
    {"<name>Private-Token</name>\n <value>x</value>", "<name>Private-Token</name>\n <value></value>"},
    {"<add key=\"ClearTextPassword\" value=\"x\" />", "<add key=\"ClearTextPassword\" value=\"\" />"},
    {"systemProp.http.proxyPassword=x;y z\ngpr.key=x", "systemProp.http.proxyPassword=\ngpr.key="},
    {"  password 'x'\ncredentials { password = \"x\" }", "  password ''\ncredentials { password = \"\" }"},
    {"a = { url = \"u\", token = \"x\" }\ntoken = \"\"\"\nx\"\"\"",
     "a = { url = \"u\", token = \"\" }\ntoken = \"\"\"\"\"\""},
    {"{\"MY_API_KEY\": \"x\\\"y\", \"a\": \"b\"}", "{\"MY_API_KEY\": \"\", \"a\": \"b\"}"},
    {"[\"--token\", \"x\", \"token\", \"kept\"]", "[\"--token\", \"\", \"token\", \"kept\"]"},
    {"Sys.setenv(GITHUB_PAT = \"x\", A = \"b\")", "Sys.setenv(GITHUB_PAT = \"\", A = \"b\")"},
    {"Sys.setenv(GITHUB_PAT=\"x\",A=\"b\")", "Sys.setenv(GITHUB_PAT=\"\",A=\"b\")"},
    {"options(my.api_key = 'x'); token <- \"x\"", "options(my.api_key = ''); token <- \"\""},
    {"GITHUB_PAT = x", "GITHUB_PAT = \"\""},
    {"ENV[\"MY_TOKEN\"] = \"x\"\nsetenv(\"MY_TOKEN\", \"x\")", "ENV[\"MY_TOKEN\"] = \"\"\nsetenv(\"MY_TOKEN\", \"\")"},
    {"export MY_TOKEN=\"x\"y; ls", "export MY_TOKEN=''; ls"},
    {"$ENV{'MY_TOKEN'} = 'x';", "$ENV{'MY_TOKEN'} = '';"},
    {"SETUVAR --export MY_TOKEN:x", "SETUVAR --export MY_TOKEN:''"},
    {"setenv MY_TOKEN x", "setenv MY_TOKEN ''"},
    {"k=\"-----BEGIN PRIVATE KEY-----\\nx\\n-----END PRIVATE KEY-----\"", "k=\"" SECRET_REMOVED "\""},
    {"read -p \"Enter password: \" answer; echo \"done\"", NULL},
    {"alias pass='gopass'\nlocal mytoken=\"$1\"\naskpass = /bin/ask", NULL},
    {"use_token = true\ntoken = Sys.getenv(\"X\")\n\"token\": null,", NULL},
    {"case $1 in\n  token) echo 'a';;\nesac", NULL},
};

int main(void)
{
    static Entry patterns[] = {{"*_TOKEN", BUILT_IN}, {"GITHUB_PAT", BUILT_IN}, {"*password*/i", BUILT_IN}};
    static const Policy policy = {.values[KEY_BLOCKED_ENV_PATTERNS] = {patterns, COUNT(patterns)}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_FREE char *got = without_secrets(&policy, cases[i].given);
        CHECK_TEXT(got, cases[i].wanted ? cases[i].wanted : cases[i].given);
    }
    AUTO_FREE char *settings = only_settings("; old: x\nstray\nignore-scripts\na=b\n");
    CHECK_TEXT(settings, "ignore-scripts\na=b\n");
    return tap_done();
}
