/* client PATH ARGV0 [ARGUMENT]...: runs a linker, tells the judge before and after, and ends as the linker did.
 *
 * settings.h defines FOLDER, which holds the judge's socket, and REPLACEMENT: the words of another linker, each with
 * a comma after it. Whatever happens to the judge, the link is the same. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "settings.h"

static char *replacement[] = {REPLACEMENT NULL};
static char said[1 << 16];
static size_t said_length;

static int is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* Like standard error, so that colours stay. None for a file: the linker must see its own write fail. */
static void open_channel(const struct stat *errors, int ends[2])
{
    struct stat null;
    struct termios modes;
    struct winsize size;
    if (isatty(2)) {
        ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
        if (ends[0] < 0 || unlockpt(ends[0]) || (ends[1] = open(ptsname(ends[0]), O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0)
            return;
        tcgetattr(ends[1], &modes);
        cfmakeraw(&modes);
        tcsetattr(ends[1], TCSANOW, &modes);
        if (!ioctl(2, TIOCGWINSZ, &size))
            ioctl(ends[1], TIOCSWINSZ, &size);
    } else if (S_ISFIFO(errors->st_mode) || S_ISSOCK(errors->st_mode) ||
               (!stat("/dev/null", &null) && is_same_file(errors, &null))) {
        if (pipe2(ends, O_CLOEXEC))
            ends[0] = ends[1] = -1;
    }
}

/* One channel where both streams go to one place, so that their order stays. Not if it carries a file. */
static int shares_channel(const struct stat *errors, char **argv)
{
    struct stat output;
    for (; *argv; argv++)
        if (strstr(*argv, "/dev/stdout") || strstr(*argv, "/fd/1"))
            return 0;
    return !fstat(1, &output) && is_same_file(errors, &output);
}

static int write_all(int file, const char *data, size_t length)
{
    while (length) {
        ssize_t written = write(file, data, length);
        if (written < 0 && errno != EAGAIN)
            return 0;
        if (written < 0)
            poll(&(struct pollfd){file, POLLOUT, 0}, 1, -1);
        else
            data += written, length -= written;
    }
    return 1;
}

/* Returns 0 at the end. If our write fails, so must the linker's next. */
static int relay(int channel)
{
    char data[4096];
    ssize_t length = read(channel, data, sizeof data);
    if (length > 0 && said_length + length < sizeof said) {
        memcpy(said + said_length, data, length);
        said_length += length;
    }
    return length > 0 && write_all(2, data, length);
}

static void read_back(const struct stat *errors)
{
    int file = S_ISREG(errors->st_mode) ? open("/proc/self/fd/2", O_RDONLY) : -1;
    ssize_t length = pread(file, said, sizeof said - 1, errors->st_size);
    said_length = length > 0 ? length : 0;
}

/* Passes on messages and signals until the linker ends. A signal from the terminal has reached it already. */
static int attend(pid_t linker, const sigset_t *signals, int channel)
{
    struct pollfd waiting[] = {{signalfd(-1, signals, 0), POLLIN, 0}, {channel, POLLIN, 0}};
    struct signalfd_siginfo signal;
    int status;
    while (waitpid(linker, &status, WNOHANG) != linker) {
        poll(waiting, 2, waiting[0].fd < 0 ? 20 : -1);
        if (waiting[0].revents && read(waiting[0].fd, &signal, sizeof signal) > 0)
            if (signal.ssi_code <= 0 && signal.ssi_pid != (unsigned)getpid())
                kill(linker, signal.ssi_signo);
        if (waiting[1].revents && !relay(channel)) {
            close(channel);
            waiting[1].fd = -1;
        }
    }
    /* A child of the linker may keep the channel open. */
    while (poll(waiting + 1, 1, 0) > 0 && relay(channel))
        continue;
    return status;
}

struct link {
    const char *path, *capture;
    int program_words, count;
    char **words;
};

/* Each field ends with a NUL. Before the link, `status` is empty. Returns the length of the judge's answer. */
static size_t report(const struct link *link, const char *status, char **answer)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char *folder = getcwd(NULL, 0), *message, data[4096];
    size_t length, answer_length = 0;
    FILE *fields = open_memstream(&message, &length), *answers = open_memstream(answer, &answer_length);
    int home = open(FOLDER, O_PATH | O_CLOEXEC), judge = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* By way of a descriptor, because a socket's path may have only 107 bytes. */
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/socket", home);
    if (fields && answers && !connect(judge, (struct sockaddr *)&address, sizeof address)) {
        fprintf(fields, "%s%c%d%c%d%c", status, 0, link->program_words, 0, link->count, 0);
        fprintf(fields, "%s%c%s%c%s%c%s%c", folder ? folder : "/", 0, said, 0, link->capture, 0, link->path, 0);
        for (int i = 1; i < link->count; i++)
            fprintf(fields, "%s%c", link->words[i], 0);
        for (char **variable = environ; *variable; variable++)
            fprintf(fields, "%s%c", *variable, 0);
        fclose(fields);
        ssize_t got = write_all(judge, message, length) && !shutdown(judge, SHUT_WR);
        while (got > 0 || (got < 0 && errno == EINTR))
            if ((got = read(judge, data, sizeof data)) > 0)
                fwrite(data, 1, got, answers);
    }
    if (answers)
        fclose(answers);
    close(judge);
    close(home);
    return answer_length;
}

/* To capture LTO, the judge may give a folder, LD_PRELOAD and other arguments. Returns the words to run. */
static char **as_ordered(struct link *link, const char **preload)
{
    char *orders;
    sighandler_t on_pipe = signal(SIGPIPE, SIG_IGN);
    size_t length = report(link, "", &orders), fields = 0;
    signal(SIGPIPE, on_pipe);
    for (size_t i = 0; i < length; i++)
        fields += !orders[i];
    char **words = calloc(link->program_words + fields, sizeof *words);
    if (!words || fields < 3 || fields != strtoul(orders, NULL, 10) + 3)
        return link->words;
    link->capture = orders = strchr(orders, 0) + 1;
    *preload = orders = strchr(orders, 0) + 1;
    memcpy(words, link->words, link->program_words * sizeof *words);
    for (size_t i = 0; i < fields - 3; i++)
        words[link->program_words + i] = orders = strchr(orders, 0) + 1;
    return words;
}

static int end_as(int status)
{
    sigset_t none;
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    /* A second core file would replace the one that matters. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(WTERMSIG(status), SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    int program_words = sizeof replacement / sizeof *replacement - 1, count = 0;
    char *path = program_words ? replacement[0] : argv[1], *words[argc + program_words];
    for (; count < program_words; count++)
        words[count] = replacement[count];
    /* Only LLD knows -flavor. */
    int first = !program_words ? 2 : argc > 4 && !strcmp(argv[3], "-flavor") ? 5 : 3;
    for (int i = first; i < argc; i++)
        words[count++] = argv[i];
    words[count] = NULL;
    struct link link = {path, "", program_words ? program_words : 1, count, words};
    const char *preload = "";
    char **ordered = as_ordered(&link, &preload), *answer, ending[16];

    struct stat errors = {0};
    int ends[2] = {-1, -1};
    if (!fstat(2, &errors))
        open_channel(&errors, ends);
    int is_shared = shares_channel(&errors, words) && ends[0] != 1 && ends[1] != 1;

    sigset_t signals, blocked;
    sigfillset(&signals);
    sigdelset(&signals, SIGTSTP);
    sigdelset(&signals, SIGTTIN);
    sigdelset(&signals, SIGTTOU);
    sigprocmask(SIG_BLOCK, &signals, &blocked);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    pid_t linker = fork();
    if (linker <= 0) {
        if (!linker)
            prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (!linker && ends[1] >= 0 && dup2(ends[1], 2) == 2 && is_shared)
            dup2(ends[1], 1);
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &blocked, NULL);
        if (*preload)
            setenv("LD_PRELOAD", preload, 1);
        execvp(path, ordered);
        perror(path);
        _exit(127);
    }
    close(ends[1]);
    int status = attend(linker, &signals, ends[1] < 0 ? -1 : ends[0]);
    if (!said_length)
        read_back(&errors);

    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    /* The judge answers once it has saved what the link read and wrote. */
    sprintf(ending, "%d", WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status));
    report(&link, ending, &answer);
    return end_as(status);
}
