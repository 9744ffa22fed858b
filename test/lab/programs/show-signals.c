/* show-signals: prints "ready", then a line for each signal that it catches, and echoes its input until "quit". */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *const lines[NSIG] = {
    [SIGINT] = "got INT\n",   [SIGQUIT] = "got QUIT\n", [SIGTERM] = "got TERM\n", [SIGHUP] = "got HUP\n",
    [SIGUSR1] = "got USR1\n", [SIGUSR2] = "got USR2\n", [SIGCONT] = "got CONT\n", [SIGWINCH] = "got WINCH\n",
};

static void show(int number)
{
    if (write(STDOUT_FILENO, lines[number], strlen(lines[number])) < 0)
        _exit(1);
}

int main(void)
{
    char line[256];
    for (int number = 1; number < NSIG; number++)
        if (lines[number])
            signal(number, show);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    while (fgets(line, sizeof line, stdin) && strcmp(line, "quit\n") != 0)
        printf("read %s", line);
    return 0;
}
