team: books
large: 12000000
word: yes
limits: {memory: 1Gi, cpu: 1}
metrics: {enabled: true}
hosts: [a.example.com, b.example.com]
