/* The command that resumes an agent's session. */
#include "agent/resume.h"

#include "made-up.h"

static const struct {
    const char *given, *resumed;
} cases[] = {
    {"helper", "helper --again"},
    {"helper prompt", "helper --again"},
    {"helper --mode plan prompt", "helper --again --mode plan"},
    {"helper --mode=plan prompt", "helper --again --mode=plan"},
    {"helper --safe prompt --mode run", "helper --again --safe --mode run"},
    {"helper --dirs a b --safe", "helper --again --dirs a b --safe"},
    {"helper --session 7 --again --safe", "helper --again --safe"},
    {"helper --safe -- -p", "helper --again --safe"},
    {"env -u X A=1 /opt/helper --safe", "env -u X A=1 /opt/helper --again --safe"},
    {"tmux new -s helper helper", "tmux new -s helper helper --again"},
    {"helper --safe -p prompt", ""},
    {"helper --mode plan run", ""},
    {"npm install helper", ""},
    {"env", ""},
};

int main(void)
{
    Policy *policy = made_up_policy("", "");
    Agent agent = {.name = "helper"};
    PUSH(&agent.values[KEY_AGENT_COMMANDS], (Entry){.text = "helper"});
    PUSH(&agent.values[KEY_AGENT_RESUME], (Entry){.text = "--again"});
    const Strings options = split("switch=--safe list=--dirs once=--again|--session batch=-p|run", " ");
    FOR_EACH (option, &options)
        PUSH(&agent.values[KEY_AGENT_OPTIONS], (Entry){.text = *option});
    PUSH(&policy->agents, agent);
    for (size_t i = 0; i < COUNT(cases); i++) {
        const Strings given = split(cases[i].given, " "), resumed = agent_resume_command(policy, &given);
        CHECK_TEXT(strings_join(&resumed, " "), cases[i].resumed);
    }
    return tap_done();
}
