# Runs examples/ring as four ranks, one in each pod. docs/clusters.md has the steps.
apiVersion: v1
kind: Service
metadata:
  name: ring
spec:
  # A service without an address of its own gives each pod a name, such as ring-0.ring.
  clusterIP: None
  # A rank must be found before it can be ready.
  publishNotReadyAddresses: true
  selector:
    batch.kubernetes.io/job-name: ring
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ring
spec:
  # Each pod gets JOB_COMPLETION_INDEX, which is its rank, and the host name ring-INDEX.
  completionMode: Indexed
  # All ranks run at once. These two and rte_address_size must be equal.
  completions: 4
  parallelism: 4
  # A pod that is started again cannot enter the running job, so the first failure ends the Job.
  backoffLimit: 0
  template:
    spec:
      subdomain: ring
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: ring
          image: ring:1 # replace this with your image
          args: ["-for", "10s"]
          env:
            - name: OMPI_MCA_rte_address_coordinator
              value: ring-0.ring:7000
            - name: OMPI_MCA_rte_address_size
              value: "4"
            - name: OMPI_MCA_rte_address_secret
              valueFrom:
                secretKeyRef:
                  name: ring
                  key: secret
            # A pod may have to wait for a node, and for its image.
            - name: OMPI_MCA_rte_base_meeting_timeout
              value: 10m
          resources:
            requests:
              cpu: "1"
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: ["ALL"]
