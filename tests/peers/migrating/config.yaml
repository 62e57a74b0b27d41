server:
  port: 8080
  read-timeout: 5s
  origins: [a.example, b.example]
db:
  host: db.internal
  maxConns: 20
upstreams:
  - {url: "http://a.example", weight: 2}
  - {url: "http://b.example", weight: 1}
