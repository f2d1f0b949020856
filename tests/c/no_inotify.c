/* Preloaded into an instance: it finds every inotify instance of its user taken. */
#include <errno.h>

int inotify_init1(int flags) {
  (void)flags;
  errno = EMFILE;
  return -1;
}

int inotify_init(void) { return inotify_init1(0); }
