/* Slurm's options, directives, file name patterns and listings, without a cluster. */
#include <stdlib.h>

#include "slurm/options.h"
#include "slurm/pattern.h"
#include "slurm/records.h"
#include "tap.h"

static OptionTable table;

/* The canonical options and then the operands, or the reason for failing. */
static char *parsed(const char *line)
{
    AUTO_STRINGS Strings words = split(line, " ");
    AUTO_STRINGS Strings result = {0};
    Options options = {0};
    Error error;
    size_t at = 0;
    if (!options_from_words(&table, &words, &at, &options, NULL, &error))
        return xstrdup(error.text);
    FOR_EACH (option, &options)
        strings_take(&result, option_text(option));
    strings_add_all(&result, words.items + at);
    options_free(&options);
    return strings_join(&result, " ");
}

static char *directives_of(const char *script)
{
    Directives directives = {0};
    Error error;
    if (!directives_read(script, &directives, &error))
        return xstrdup(error.text);
    AUTO_STRINGS Strings parts = {0};
    FOR_EACH (words, &directives.components)
        strings_take(&parts, strings_join(words, "|"));
    directives_free(&directives);
    return strings_join(&parts, " : ");
}

static void check_options(void)
{
    table = option_table_load("share/profiles/slurm", "sbatch");
    CHECK_TEXT(parsed("-HOt7 --part x job -N2"), "--hold --overcommit --time=7 --partition=x job -N2");
    CHECK_TEXT(parsed("--nice 5"), "--nice 5");
    CHECK_TEXT(parsed("-o=x -koff --cluster=a"), "--output==x --no-kill=off --clusters=a");
    CHECK_TEXT(parsed("-J -o -- -H"), "--job-name=-o -H");
    CHECK_TEXT(parsed("--hold=1"), "option --hold takes no value");
    CHECK_TEXT(parsed("-t"), "option --time needs a value");
    CHECK(starts_with(parsed("--ti 1"), "option --ti is ambiguous"));
    option_table_allow(&table, "--site=");
    option_table_allow(&table, "contai=");
    CHECK_TEXT(parsed("--site 1"), "--site=1");
    CHECK(starts_with(parsed("--contai=x"), "option --contai is ambiguous"));
}

static void check_directives(void)
{
    CHECK_TEXT(directives_of("#!/bin/sh\n#SBATCH -J 'a b' -t1 # no\n\n#SLURM-H\nls\n#SBATCH -N9"), "-J|a b|-t1|-H");
    CHECK_TEXT(directives_of("#SBATCH -n1\n#SBATCH HetJob\n#SBATCH -n2"), "-n1 : -n2");
    CHECK_TEXT(directives_of("#SBATCH -J a\\ b\\#\n #SBATCH -H"), "-J|a b#");
    CHECK_TEXT(directives_of("\n#SBATCH -J \"open"), "line 2 of the script: a quote is not closed");
}

static void check_patterns(void)
{
    AUTO_STRINGS Strings env = split("SLURM_JOB_ID=12 SLURM_ARRAY_TASK_ID=37 SLURM_JOB_NAME=%j", " ");
    CHECK_TEXT(pattern_expand("%A_%3a-%b-%x-%%-%4s-%q%", &env), "12_037-7-%j-%-batch-%q%");
    CHECK_TEXT(pattern_expand("\\%j", &env), "%j");
    CHECK_TEXT(pattern_expand(pattern_within("%j", "/100%j"), &env), "/100%j/12");
    strings_add(&env, "SLURM_STEP_ID=-5");
    CHECK_TEXT(pattern_expand("%J-%s", &env), "12-batch");
}

static char *filtered(bool (*filter)(const char *, const Ids *, Buf *), const char *text)
{
    Buf out = {0};
    if (filter(text, &(Ids){(uint32_t[]){2}, 1}, &out))
        return buf_take(&out);
    buf_free(&out);
    return NULL;
}

static void check_documents(void)
{
    CHECK_TEXT(filtered(records_filter_json, "{\"a\":{\"jobs\":1},\"jobs\":[{\"het\":{\"job_id\":2},\"job_id\":1},"
                                             "{\"name\":\"\\\"}]\",\"job_id\":2}, {}]}"),
               "{\"a\":{\"jobs\":1},\"jobs\":[{\"name\":\"\\\"}]\",\"job_id\":2}]}");
    CHECK_TEXT(filtered(records_filter_json, "{\"jobs\":[{\"job_id\":1}"), NULL);
    CHECK_TEXT(filtered(records_filter_yaml, "jobs:\n- het:\n    job_id: 2\n  job_id: 1\n- job_id: 2\nmeta: 1\n"),
               "jobs:\n- job_id: 2\nmeta: 1\n");
    CHECK_TEXT(filtered(records_filter_yaml, "jobs:\n- job_id: 1\n"), "jobs: []\n");
    CHECK_TEXT(filtered(records_filter_yaml, "jobs:\n  - job_id: 1\n"), NULL);
}

static void check_queue(void)
{
    static const char *const lines[] = {"date\n", "JOBID@<A@>\n", "1@<hidden\n", "2 forged@>\n", "2_1@<@(.4;ab@)|@>\n"};
    QueueFilter filter = {.mark = "@", .ids = &(Ids){(uint32_t[]){2}, 1}, .translate = xstrdup};
    AUTO_BUF Buf out = {0};
    for (size_t i = 0; i < COUNT(lines); i++) {
        AUTO_FREE char *line = xstrdup(lines[i]);
        queue_filter_line(&filter, line, &out);
    }
    CHECK_TEXT(out.data, "date\nA\n  ab|\n");
    CHECK_TEXT(queue_mark_format("@", "%j %.4o"), "%i@<%j @(.4;%o@)@>");
    CHECK_TEXT(queue_mark_fields("@", "name,StdOut:9|", false), "JobArrayID:0@<,name:20@(9;,StdOut:0@)|@>");
}

int main(void)
{
    check_options();
    check_directives();
    check_patterns();
    check_documents();
    check_queue();
    return tap_done();
}
