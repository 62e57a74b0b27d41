# The program needs nothing else, if it is built with CGO_ENABLED=0.
FROM scratch
COPY ring /ring
ENTRYPOINT ["/ring"]
