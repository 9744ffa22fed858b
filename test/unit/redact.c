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
    {"pw() { local password=$1 token=\"$2\"; last_token=$token; }", NULL},
    {"alias pass='gopass'\nlocal mytoken=\"$1\"\naskpass = /bin/ask", NULL},
    {"use_token = true\ntoken = Sys.getenv(\"X\")\n\"token\": null,", NULL},
    {"case $1 in\n  token) echo 'a';;\nesac", NULL},
    {"proxy = me:x@proxy:3128\nexport HTTPS_PROXY='me:x@y@h'", "proxy = proxy:3128\nexport HTTPS_PROXY='h'"},
    {"proxy_servers:\n  https: me:x@h:1", "proxy_servers:\n  https: h:1"},
    {"proxy = h:3128\nproxy=me:$PW@h\nurl = git@host:path\nProxyJump a@h:22,b@g:22", NULL},
    {"Sys.setenv(MY_API_KEY =\n  \"x\", GITHUB_PAT=\n\"x\")", "Sys.setenv(MY_API_KEY =\n  \"\", GITHUB_PAT=\n\"\")"},
    {"token:\n  x\n  y\nsecret:\r\n  x\r\nb: c", "token:\n  \"\"\nsecret:\r\n  \"\"\r\nb: c"},
    {"token:\n  file: a\nsecret:\n  - a\npassword:\n\"b\": c\ntoken =\nnext", NULL},
    {"a.password=x\\\n  y\nrepoPassword=\\\r\n  x\r\nb=c", "a.password=\n\nrepoPassword=\r\n\r\nb=c"},
    {"password: x\\\nb: c", "password: \"\"\nb: c"},
    {"token=$(fetch \\\n  it)", NULL},
    {"Sys.setenv(\"ENTREZ_KEY\"=\"X\", CENSUS_KEY=\"X\")", "Sys.setenv(\"ENTREZ_KEY\"=\"\", CENSUS_KEY=\"\")"},
    {"OPENGWAS_JWT=X\nA_PWD = X\nA_PASS: X\n<A_PAT>X</A_PAT>",
     "OPENGWAS_JWT=''\nA_PWD = \"\"\nA_PASS: \"\"\n<A_PAT></A_PAT>"},
    {"export KAGGLE_KEY=0123456789abcdef0123456789abcdef B=c", "export KAGGLE_KEY='' B=c"},
    {"set -gx A_PAT \"0123456789abcdef0123456789abcdef\"", "set -gx A_PAT ''"},
    {"export SORT_KEY=\"surname\" CACHE_KEY=resnet50-fold-3\nFIRST_PASS=1\nGPG_KEY=ABCD1234", NULL},
    {"SSH_KEY=~/.ssh/id\nA_KEY=\"$B\"\nA_KEY = \"keys/id.pem\"\nA_KEY = os.environ[\"B\"]\nA_KEY = B_KEY", NULL},
    {"bindkey \"^R\" x\nKEYTIMEOUT=1\nPWD=abcdefg\nOLDPWD=abcdefg\ncompat=abcdefg\nsort_key=\"name\"", NULL},
    {"[ $SORT_KEY = \"surname\" ]\nFILE_PAT=\"*.fastq\"\nsortKey=surname\nfile_pat = \"sample\"", NULL},
    {"ALLOWED_KEY=0123456789abcdef0123456789abcdef\nSys.setenv(ALLOWED_KEY = \"X\")", NULL},
    {"os.environ.setdefault(\"MY_API_KEY\", \"x\")", "os.environ.setdefault(\"MY_API_KEY\", \"\")"},
    {"%env MY_TOKEN x\n%env CENSUS_KEY=X\n%env THREADS 4", "%env MY_TOKEN ''\n%env CENSUS_KEY=''\n%env THREADS 4"},
    {"ENV[\"MY_API_KEY\"]=raw\"x\"\nf(token = r\"(x)\", secret=b'x')",
     "ENV[\"MY_API_KEY\"]=\"\"\nf(token = \"\", secret='')"},
    {"class Token:\n  'About it'\n# Token:\n  export A=b", NULL},
    {"f(token = f\"{name}\")", NULL},
    {"signingKey=X\nnexusPwd=X\ngithubPat=X", "signingKey=\nnexusPwd=\ngithubPat="},
    {"repoPassword x\nsigning.password x", "repoPassword \"\"\nsigning.password \"\""},
    {"signingkey = ABCD1234\nsigningKey = ABCD1234\nsigningKey = ~/.ssh/id.pub\nsigningKey = me@example.org", NULL},
    {"signingkey=0123456789abcdef0123456789abcdef01234567\npasswd me\nget_token prod\n# myToken here", NULL},
    {"name = \"Private-Token\"; value = \"x\"", "name = \"Private-Token\"; value = \"\""},
    {"name = 'Job-Token'\n  value = 'x'", "name = 'Job-Token'\n  value = ''"},
    {"name = \"Accept\"; value = \"json\"\n<login>me</login>", NULL},
    {"<sonar.login>x</sonar.login>", "<sonar.login></sonar.login>"},
    {"alias a='curl -H \"PRIVATE-TOKEN: x\" u'", "alias a='curl -H \"PRIVATE-TOKEN: " SECRET_REMOVED "\" u'"},
    {"curl -H 'Authorization: Bearer x' \\\n  -u me:x u",
     "curl -H 'Authorization: " SECRET_REMOVED "' \\\n  -u me:" SECRET_REMOVED " u"},
    {"alias a=\"curl --header \\\"X-Api-Key: x\\\"\"",
     "alias a=\"curl --header \\\"X-Api-Key: " SECRET_REMOVED "\\\"\""},
    {"alias a='mysql -u me -px' b=\"mysqldump -p'x y' db\"",
     "alias a='mysql -u me -p" SECRET_REMOVED "' b=\"mysqldump -p'" SECRET_REMOVED "' db\""},
    {"a() { sshpass -p x ssh -p 22 h; }", "a() { sshpass -p " SECRET_REMOVED " ssh -p 22 h; }"},
    {"docker login -u me -p x r && docker run -p 80:80 i",
     "docker login -u me -p " SECRET_REMOVED " r && docker run -p 80:80 i"},
    {"alias a='helm registry login -p x r'\nalias b='redis-cli -a x'\nssh login1 -p 22",
     "alias a='helm registry login -p " SECRET_REMOVED " r'\nalias b='redis-cli -a " SECRET_REMOVED
     "'\nssh login1 -p 22"},
    {"alias a='b --password x --token=x --api-key \"x\"'",
     "alias a='b --password " SECRET_REMOVED " --token=" SECRET_REMOVED " --api-key \"" SECRET_REMOVED "\"'"},
    {"curl -H \"Accept: json\" -H \"Authorization: Bearer $T\" -u \"me:$P\" -u me u | sort -u a:b", NULL},
    {"mkdir -p x\nalias a='mysql -p' b='mysql -p db'\nfind /var/lib/mysql -print", NULL},
    {"psql --no-password db\na --token \"$T\" --password -v\n[ $1 = --token ]\n# Use --token to log in", NULL},
};

int main(void)
{
    static Entry patterns[] = {{"*_TOKEN", BUILT_IN}, {"GITHUB_PAT", BUILT_IN}, {"*password*/i", BUILT_IN}};
    static Entry allowed = {"ALLOWED_KEY", BUILT_IN};
    static const Policy policy = {.values[KEY_BLOCKED_ENV_PATTERNS] = {patterns, COUNT(patterns)},
                                  .values[KEY_ALLOWED_ENV_VARS] = {&allowed, 1}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        AUTO_FREE char *got = without_secrets(&policy, cases[i].given);
        CHECK_TEXT(got, cases[i].wanted ? cases[i].wanted : cases[i].given);
    }
    AUTO_FREE char *settings = only_settings("; old: x\nstray\nignore-scripts\na=b\n");
    CHECK_TEXT(settings, "ignore-scripts\na=b\n");
    return tap_done();
}
