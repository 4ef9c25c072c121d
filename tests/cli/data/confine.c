/* Usage: confine ROOT PROGRAM. Runs a program inside a directory, with no privileges. Exits with 77 if the system lets
   this user change neither root nor namespace. A ROOT of "-" only forbids files in memory, as hardened systems do. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int forbid_memory_files(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

/* In a namespace of one's own, the privileges end at exec. */
static int enter(const char *root) {
    if (chroot(root) == 0)
        return chdir("/") || setgid(65534) || setuid(65534);
    return unshare(CLONE_NEWUSER) || chroot(root) || chdir("/");
}

int main(int count, char **arguments) {
    if (count < 3 || (strcmp(arguments[1], "-") == 0 ? forbid_memory_files() : enter(arguments[1])))
        return 77;
    execv(arguments[2], arguments + 2);
    return 127;
}
