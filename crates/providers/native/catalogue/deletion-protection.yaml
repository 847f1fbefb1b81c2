apiVersion: portcullis.dev/v1alpha1
kind: PolicyTemplate
metadata:
  name: deletion-protection
spec:
  title: Deletion protection
  category: Metadata
  description: >-
    Denies the deletion of an object that has a certain label, until the label is removed or set to `false`. A
    protected object also keeps its namespace from finishing its deletion, so protect the Namespace too.
  parameterSchema:
    type: object
    properties:
      label:
        title: Label
        description: The key of the label that protects an object.
        type: string
        format: label-key
        default: portcullis.dev/protected
        example: example.com/keep
  match:
    kinds: [Namespace, PersistentVolumeClaim, PersistentVolume, CustomResourceDefinition, StatefulSet, Deployment]
    operations: [DELETE]
  implementations:
    cel:
      validations:
      - expression: >-
          request.operation != 'DELETE' || oldObject.metadata.?labels[?params.label].orValue('false') == 'false'
        fieldExpression: "'metadata.labels[' + params.label + ']'"
        message: this label protects the object from deletion; if you mean to delete it, remove the label first
  examples:
  - name: Deleting an object without the label
    operation: DELETE
    oldObject:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop}
  - name: Deleting one whose label is false
    operation: DELETE
    oldObject:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop, labels: {portcullis.dev/protected: "false"}}
  - name: Deleting a protected one
    operation: DELETE
    oldObject:
      apiVersion: v1
      kind: Namespace
      metadata: {name: shop, labels: {portcullis.dev/protected: "true"}}
    violations: ["metadata.labels[portcullis.dev/protected]"]
