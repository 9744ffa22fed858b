/* NETWORK_ASK: connections that wait for the user to allow or deny them. */
#include <inttypes.h>
#include <stdio.h>

#include "fiber.h"
#include "judge.h"

enum { QUESTIONS_MAX = 256 };

typedef struct {
    uint64_t id; /* 0 in a free slot */
    char target[TARGET_TEXT_SIZE];
    Fiber *asker;
    bool is_answered, allows;
} Question;

static Question questions[QUESTIONS_MAX];

static const NetRule no_answer = {.text = (char *)"NETWORK_ASK", .origin = (char *)"nobody answered in time"};
static const NetRule said_no = {.text = (char *)"NETWORK_ASK", .origin = (char *)"the user said no"};
static const NetRule said_yes = {
    .text = (char *)"NETWORK_ASK", .origin = (char *)"the user allowed it once", .exception = true};

static Question *add_question(const char *target)
{
    static uint64_t last_id;
    for (Question *question = questions; question < questions + QUESTIONS_MAX; question++) {
        if (!question->id) {
            *question = (Question){.id = ++last_id, .asker = fiber_self()};
            snprintf(question->target, sizeof question->target, "%s", target);
            return question;
        }
    }
    return NULL;
}

/* The user may add a live rule instead of answering, so the target is judged again after every wake-up. */
NetDecision ask_user_if_needed(NetDecision decision, const Target *target, Strings *approved)
{
    char text[TARGET_TEXT_SIZE];
    if (!needs_user_answer(decision, target))
        return decision;
    if (strings_have(approved, target_text(target, text)))
        return (NetDecision){true, &said_yes};
    Question *question = add_question(text);
    const int64_t deadline = now_ms() + (int64_t)gate.settings.ask_ms;
    while (question && !question->is_answered && needs_user_answer(decision = judge(target), target) &&
           fiber_wait(deadline))
        continue;
    const Question outcome = question ? *question : (Question){0};
    if (question)
        question->id = 0;
    if (outcome.allows)
        strings_add(approved, text);
    if (outcome.is_answered)
        return (NetDecision){outcome.allows, outcome.allows ? &said_yes : &said_no};
    return needs_user_answer(decision, target) ? (NetDecision){false, &no_answer} : decision;
}

void questions_list(Buf *out)
{
    for (const Question *question = questions; question < questions + QUESTIONS_MAX; question++)
        if (question->id && !question->is_answered)
            buf_format(out, "%" PRIu64 " %s\n", question->id, question->target);
}

bool question_answer(uint64_t id, bool allows)
{
    for (Question *question = questions; id && question < questions + QUESTIONS_MAX; question++) {
        if (question->id == id) {
            question->is_answered = true;
            question->allows = allows;
            fiber_wake(question->asker);
            return true;
        }
    }
    return false;
}

void questions_wake(void)
{
    for (const Question *question = questions; question < questions + QUESTIONS_MAX; question++)
        if (question->id)
            fiber_wake(question->asker);
}
