apiVersion: 1
providers:
  - name: decide-gateway
    options: {path: /etc/grafana/provisioning/dashboards}
