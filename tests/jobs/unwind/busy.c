/* Spends time in a callback of libc, a signal handler, the vDSO, a thread, a forked child and a new program. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

static volatile long sink;

FRAME static void spin(void) {
  struct timespec now;
  for (clock_t end = clock() + CLOCKS_PER_SEC / 30; clock() < end;)
    for (int i = 0; i < 20000; i++)
      sink += i % 16 ? i : clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

FRAME static int in_callback(const void *a, const void *b) { return spin(), a == b; }
FRAME static void in_handler(int number) { spin(), sink += number; }
FRAME static void *in_thread(void *argument) { return spin(), argument; }
FRAME static void in_child(void) { spin(), sink++; }

int main(int argc, char **argv) {
  pthread_t thread;
  char pair[2] = {0};
  qsort(pair, 2, 1, in_callback);
  signal(SIGUSR1, in_handler);
  raise(SIGUSR1);
  pthread_create(&thread, 0, in_thread, 0);
  pthread_join(thread, 0);
  if (fork() == 0) {
    in_child();
    return argc > 1 && execv(argv[1], argv + 1);
  }
  return wait(0) < 0;
}
