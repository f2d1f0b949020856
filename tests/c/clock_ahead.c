/* Preloaded into an instance: its time of day is CLOCK_AHEAD_SECONDS ahead while the file CLOCK_AHEAD_FLAG exists. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
  int result = syscall(SYS_clock_gettime, clock, time);
  const char *flag = getenv("CLOCK_AHEAD_FLAG");
  const char *seconds = getenv("CLOCK_AHEAD_SECONDS");
  if (clock == CLOCK_REALTIME && flag && seconds && access(flag, F_OK) == 0) {
    time->tv_sec += atol(seconds);
  }
  return result;
}
