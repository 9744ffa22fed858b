#include "net/filter.h"

/* What an exception must name to beat this block. */
static const char *lifting_rule(const NetRule *block, const Target *target, char out[TARGET_TEXT_SIZE])
{
    Target lifted = *target;
    if (block && block->pattern.kind == MATCH_NETWORK)
        lifted.name[0] = '\0';
    return target_text(&lifted, out);
}

static bool cannot_be_outdone(const NetRule *block, const Target *target)
{
    const bool one_host = block->pattern.kind == MATCH_NAME || block->pattern.bits == ADDRESS_BITS;
    return one_host && block->rank != RANK_SHIPPED && (block->pattern.port || !target->port);
}

void decision_fix(const NetRule *block, const Target *target, Buf *out)
{
    char text[TARGET_TEXT_SIZE];
    if (block && block->this_host && target->port && !target->udp)
        buf_format(out, "To reach a service on the host, the user can add: HOST_PORTS += %u\n", target->port);
    else if (block && block->this_host)
        buf_text(out, "To reach a service on the host, the user can add its port to HOST_PORTS.\n");
    else if (block && block->binding)
        buf_text(out, "Only an admin can lift it.\n");
    else if (block && cannot_be_outdone(block, target))
        buf_text(out, "To allow it, the user can remove that rule.\n");
    else
        buf_format(out, "To allow it, the user can add: NETWORK_BLOCKLIST_EXCEPT += %s\n",
                   lifting_rule(block, target, text));
}

void decision_explain(NetDecision decision, const Target *target, Buf *out)
{
    const NetRule *rule = decision.rule;
    char text[TARGET_TEXT_SIZE];
    buf_format(out, "%s is %s", target_text(target, text), decision.allowed ? "allowed" : "denied");
    if (!rule)
        buf_text(out, decision.allowed ? ": no rule blocks it.\n" : ": UDP leaves only by a /udp exception.\n");
    else if (rule->built_in)
        buf_format(out, " by the built-in rule %s (%s).\n", rule->text, rule->origin);
    else
        buf_format(out, " by the %srule %s in NETWORK_BLOCKLIST%s (%s).\n", rule->rank == RANK_ADMIN ? "admin's " : "",
                   rule->text, rule->exception ? "_EXCEPT" : "", rule->origin);
    if (decision.allowed)
        return;
    buf_text(out, "This is the sandbox's policy, not a passing fault. ");
    decision_fix(rule, target, out);
}

bool decision_can_be_asked_for(NetDecision decision, const Target *target)
{
    const NetRule *block = decision.rule;
    return !decision.allowed && block && !target->udp && (block->this_host ? target->port != 0 : !block->binding);
}
