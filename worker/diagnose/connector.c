/* Preloaded into a tool. A sandbox cannot connect a socket, so this asks the worker to: see connector.py. */

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

int connect(int socket, const struct sockaddr *address, socklen_t length) {
    const char *line = getenv("KERNELJUDGE_CONNECTOR");
    union { struct cmsghdr header; char bytes[CMSG_SPACE(sizeof socket)]; } control = {
        .header = {.cmsg_len = CMSG_LEN(sizeof socket), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &socket, sizeof socket);
    struct iovec text = {(void *)address, length};
    struct msghdr request = {
        .msg_iov = &text, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};

    unsigned char error = EPERM;
    pthread_mutex_lock(&turn);
    if (line && sendmsg(atoi(line), &request, MSG_NOSIGNAL) > 0)
        while (recv(atoi(line), &error, 1, 0) < 0 && errno == EINTR) {}
    pthread_mutex_unlock(&turn);
    if (error) errno = error;
    return error ? -1 : 0;
}
