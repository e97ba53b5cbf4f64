# A base for Kubernetes: `kubectl kustomize config`. docs/operations.md says what an overlay must add.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kubernetes/resources.yaml
labels:
  - pairs: {app.kubernetes.io/name: decide-gateway}
    includeSelectors: true
configMapGenerator:
  - name: decide-gateway-config
    files: [kubernetes/gateway.yaml]
  - name: decide-gateway-schemas
    files: [schemas/next-step.v1.yaml, schemas/support-desk.v1.yaml, schemas/triage.v1.yaml]
generatorOptions:
  # The running pods reload an edit, so a removed key stops working even if the rest of the edit has a mistake.
  disableNameSuffixHash: true
