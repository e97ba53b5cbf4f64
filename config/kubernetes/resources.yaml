# A StatefulSet, so that a replaced pod gets the spool of the one before it, and replays it.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: decide-gateway
spec:
  replicas: 2
  serviceName: decide-gateway-replicas
  podManagementPolicy: Parallel
  template:
    spec:
      # The 5 s of preStop, the longest decision (here 8 s, and 36 s with an escalation and a shadow) and 20 s to stop.
      terminationGracePeriodSeconds: 65
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gateway
          image: decide-gateway
          args: [serve, --host, 0.0.0.0, --port, "8400", --config, /etc/decide/config/gateway.yaml]
          env:
            - {name: DECIDE_DATA_DIR, value: /data}
          ports:
            - {name: http, containerPort: 8400}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            preStop:
              sleep: {seconds: 5}  # until every node has stopped sending requests here
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # None uses subPath, as Kubernetes never updates such a file.
          volumeMounts:
            - {name: config, mountPath: /etc/decide/config, readOnly: true}
            - {name: schemas, mountPath: /etc/decide/schemas, readOnly: true}
            - {name: secrets, mountPath: /etc/decide/secrets, readOnly: true}
            - {name: spool, mountPath: /data}
            - {name: tmp, mountPath: /tmp}  # `batch` keeps its pending rows there
      volumes:
        - name: tmp
          emptyDir: {}
        - name: config
          configMap: {name: decide-gateway-config}
        - name: schemas
          configMap: {name: decide-gateway-schemas}
        - name: secrets
          secret: {secretName: decide-gateway, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: spool
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: decide-gateway
spec:
  ports:
    - {name: http, port: 8400, targetPort: http}
---
# One address for each pod, which is what Prometheus needs.
apiVersion: v1
kind: Service
metadata:
  name: decide-gateway-replicas
spec:
  clusterIP: None
  ports:
    - {name: http, port: 8400, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: decide-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: decide-gateway}
