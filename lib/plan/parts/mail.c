/* The mail block: a stub on PATH for every mailer, and over every one that is installed. */
#include "plan/parts.h"
#include "state/places.h"

#define WHY "NETWORK_MAIL_BLOCK"

bool blocks_mail(const Policy *policy, const NetworkPlan *network)
{
    const int block = policy_choice(policy, KEY_NETWORK_MAIL_BLOCK);
    const bool is_open = network->asked == NETWORK_OPEN && network->mode == NETWORK_OPEN;
    return block == MAIL_ON || (block == MAIL_AUTO && !is_open);
}

void add_mail_block(const Survey *survey, Rules *rules)
{
    const SystemSurvey *system = &survey->system;
    add_file(rules, JAIL_MAIL_TEXT, system->mail_text, WHY);
    FOR_EACH (mailer, &system->mailers)
        add_rule(rules, (Rule){.kind = RULE_COVER, .path = *mailer, .source = system->mail_stub, .why = WHY});
    FOR_EACH (spool, &system->mail_spools)
        add_path(rules, RULE_HIDE, *spool, WHY);
}
