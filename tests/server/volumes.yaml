- object: &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: demo}
    spec: {serviceAccountName: a, containers: [{name: app, image: app}], volumes: [{name: data}]}
  within: spec.volumes[0]
  admitted:
    - {secret: {secretName: Any Name, defaultMode: 511}}
    - {csi: {driver: CSI.Example.com}}
    - {iscsi: {targetPortal: a, iqn: "iqn.2001-04.com.example:disk", lun: 0}}
    - {downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}
    - {projected: {sources: [{}, {serviceAccountToken: {path: a}}, {secret: {name: a, items: [{key: a, path: a}]}}]}}
    - {ephemeral: {volumeClaimTemplate: &template {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
  refused:
    - name: {name: my_data}
    - secret: {emptyDir: {}, secret: {secretName: a}}
    - emptyDir.sizeLimit: {emptyDir: {sizeLimit: -1}}
    - secret.secretName: {secret: {}}
    - secret.defaultMode: {secret: {secretName: a, defaultMode: 640}}
    - configMap.items[0].path: {configMap: {name: a, items: [{key: a, path: /a}]}}
    - configMap.items[0].mode: {configMap: {name: a, items: [{key: a, path: a, mode: 755}]}}
    - hostPath.path: {hostPath: {path: /a/../b}}
    - hostPath.type: {hostPath: {path: /a, type: Folder}}
    - nfs.path: {nfs: {server: a, path: a}}
    - persistentVolumeClaim.claimName: {persistentVolumeClaim: {}}
    - downwardAPI.items[0]: {downwardAPI: {items: [{path: a}]}}
    - downwardAPI.items[0].fieldRef.fieldPath: {downwardAPI: {items: [{path: a, fieldRef: {fieldPath: spec.nodeName}}]}}
    - downwardAPI.items[0].resourceFieldRef.containerName: {downwardAPI: {items: [{path: a, resourceFieldRef: {resource: limits.cpu}}]}}
    - projected.sources[0].serviceAccountToken.expirationSeconds: {projected: {sources: [{serviceAccountToken: {path: a, expirationSeconds: 599}}]}}
    - projected.sources[0].secret: {projected: {sources: [{configMap: {name: a}, secret: {name: a}}]}}
    - projected.sources[0].secret.items[1].path: {projected: {sources: [{secret: {name: a, items: [{key: a, path: a}, {key: b, path: a}]}}]}}
    - ephemeral.volumeClaimTemplate.metadata.name: {ephemeral: {volumeClaimTemplate: {<<: *template, metadata: {name: a}}}}
    - csi.driver: {csi: {driver: a_b}}
    - gitRepo.directory: {gitRepo: {repository: a, directory: ../a}}
    - iscsi.iqn: {iscsi: {targetPortal: a, iqn: iqn.example, lun: 0}}
    - iscsi.secretRef: {iscsi: {targetPortal: a, iqn: eui.0123456789ABCDEF, lun: 0, chapAuthSession: true}}
    - fc.lun: {fc: {targetWWNs: [a]}}
    - fc.wwids: {fc: {targetWWNs: [a], lun: 0, wwids: [a]}}
    - flocker: {flocker: {}}
    - flexVolume.options[K8s.io/a]: {flexVolume: {driver: a, options: {K8s.io/a: a}}}
    - azureDisk.diskURI: {azureDisk: {diskName: a, diskURI: "https://a", kind: Managed}}
    - quobyte.registry: {quobyte: {registry: "a:1,b", volume: a}}
    - storageos.volumeName: {storageos: {volumeName: A}}
    - awsElasticBlockStore.partition: {awsElasticBlockStore: {volumeID: a, partition: 256}}
    - /spec.volumes[1].name: {/: {spec: {volumes: [{name: a}, {name: a}]}}}
    - /spec.volumes[1].persistentVolumeClaim.claimName:
        /: {spec: {volumes: [{name: a, ephemeral: {volumeClaimTemplate: *template}}, {name: b, persistentVolumeClaim: {claimName: demo-a}}]}}

- object: &claim
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: demo}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  within: spec
  admitted:
    - {storageClassName: ""}
    - {dataSource: {kind: Dropped, name: a}}
    - {dataSourceRef: {apiGroup: example.com, kind: Backup, name: a}}
  refused:
    - accessModes: {accessModes: []}
    - accessModes[0]: {accessModes: [RWO]}
    - accessModes: {accessModes: [ReadWriteOnce, ReadWriteOncePod]}
    - resources.requests[storage]: {resources: null}
    - resources.requests[storage]: {resources: {requests: {storage: 0}}}
    - storageClassName: {storageClassName: Fast}
    - volumeMode: {volumeMode: ""}
    - dataSource.name: {dataSource: {kind: PersistentVolumeClaim, name: ""}}
    - dataSourceRef.kind: {dataSourceRef: {kind: VolumeSnapshot, name: a}}
    - dataSource: {dataSource: {kind: PersistentVolumeClaim, name: a}, dataSourceRef: {kind: PersistentVolumeClaim, name: b}}
- object: *claim
  since: 34
  refused: [spec.volumeAttributesClassName: {spec: {volumeAttributesClassName: Fast}}]

- object:
    apiVersion: v1
    kind: PersistentVolume
    metadata: {name: demo}
    spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /data}}
  within: spec
  admitted:
    - {hostPath: null, csi: {driver: a, volumeHandle: a, nodeStageSecretRef: {}}}
    - {flexVolume: {driver: a}}
  refused:
    - .: {hostPath: null}
    - nfs: {nfs: {server: a, path: /a}}
    - capacity[storage]: {capacity: null}
    - capacity[cpu]: {capacity: {cpu: 1}}
    - persistentVolumeReclaimPolicy: {persistentVolumeReclaimPolicy: Keep}
    - persistentVolumeReclaimPolicy: {persistentVolumeReclaimPolicy: Recycle, hostPath: {path: //.}}
    - nodeAffinity: {hostPath: null, local: {path: /a}}
    - nodeAffinity.required: {nodeAffinity: {}}
    - csi.volumeHandle: {hostPath: null, csi: {driver: a}}
    - csi.nodePublishSecretRef.namespace: {hostPath: null, csi: {driver: a, volumeHandle: a, nodePublishSecretRef: {name: a}}}
    - cinder.secretRef.namespace: {hostPath: null, cinder: {volumeID: a, secretRef: {name: a}}}
