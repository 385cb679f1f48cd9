# Two workers with four GPUs each, which share the run folder. docs/scaling.md says what to provide.
apiVersion: v1
kind: Service
metadata:
  name: nmt-train
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: nmt-train
  ports:
    - port: 2222
---
# TensorFlow's port has no authentication, and runs any graph that it is sent.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nmt-train
spec:
  podSelector:
    matchLabels:
      job-name: nmt-train
  ingress:
    - from:
        - podSelector:
            matchLabels:
              job-name: nmt-train
---
apiVersion: batch/v1
kind: Job
metadata:
  name: nmt-train
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  # When one worker dies the other exits too; both are replaced, and go on from the checkpoint.
  backoffLimit: 20
  podReplacementPolicy: Failed
  template:
    spec:
      subdomain: nmt-train
      restartPolicy: Never
      terminationGracePeriodSeconds: 120
      containers:
        - name: train
          image: nmt-tf  # yours: this repository at /nmt_tf, installed with its gpu extra
          workingDir: /data
          command: [python, -m, nmt_tf.train, --flagfile=/nmt_tf/pipelines/wmt14_en_de_transformer.flags]
          env:
            - name: INDEX
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - name: TF_CONFIG
              value: >-
                {"cluster": {"worker": ["nmt-train-0.nmt-train:2222", "nmt-train-1.nmt-train:2222"]},
                "task": {"type": "worker", "index": $(INDEX)}}
          resources:
            requests:
              cpu: 8
              memory: 48Gi
            limits:
              nvidia.com/gpu: 4
          volumeMounts:
            - name: data
              mountPath: /data
            - name: shared-memory
              mountPath: /dev/shm
      volumes:
        - name: shared-memory  # NCCL needs more than a container's 64 MB
          emptyDir:
            medium: Memory
            sizeLimit: 8Gi
        - name: data
          persistentVolumeClaim:
            claimName: nmt-data  # yours: ReadWriteMany, with the corpus in wmt14/
